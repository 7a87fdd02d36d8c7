"""Figures from the benchmarks' own servers."""

from unitax.report.summary import TextTable

PUBLISHED = [
    TextTable(
        "Published: RVC 2020 mIoU on the test servers, not comparable with local scores",
        ["method", "ade20k", "cityscapes", "kitti", "vistas", "scannet", "viper", "wilddash"],
        [
            ["SN_RN152pyrx8_RVC", "31.1", "74.7", "63.9", "40.4", "54.6", "62.5", "45.4"],
            ["MSeg1080_RVC", "33.2", "80.7", "62.6", "34.2", "48.5", "40.7", "35.2"],
        ],
    ),
    TextTable(
        "Published: WildDash 2 on its test server, not comparable with local scores",
        ["method", "class mIoU", "IoU negative"],
        [
            ["SN_RN152pyrx8_RVC", "45.4", "32.5"],
            ["seamseg_rvcsubset", "37.9", "30.5"],
            ["seamseg_mvd_ss", "37.1", "26.6"],
            ["MSeg1080_RVC", "35.2", "24.7"],
            ["EffPS_b1bs4sem_RVC", "32.2", "20.4"],
        ],
    ),
]
