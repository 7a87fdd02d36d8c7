"""Small checkpoints of transformers, as `save_pretrained` writes them."""

import json

import torch

STAGES = {"out_features": ["stage1", "stage2", "stage3", "stage4"]}
SWIN = {"model_type": "swin", "embed_dim": 8, "depths": [1] * 4, "num_heads": [1] * 4, "window_size": 2, **STAGES}
CONVNEXT = {"model_type": "convnext", "hidden_sizes": [8] * 4, "depths": [1] * 4, **STAGES}
VIT = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "image_size": 64, "patch_size": 16}
BEIT = VIT | {"intermediate_size": 16, "out_indices": [1, 2, 3, 4], "use_relative_position_bias": True}
EOMT = VIT | {"num_queries": 12, "num_blocks": 1, "mlp_ratio": 1}
SIZES = {
    "segformer": {
        "depths": [1] * 4,
        "hidden_sizes": [16] * 4,
        "num_attention_heads": [1] * 4,
        "decoder_hidden_size": 32,
    },
    "upernet": {"backbone_config": CONVNEXT, "hidden_size": 8, "auxiliary_in_channels": 8},
    "beit": BEIT,
    "data2vec-vision": BEIT,
    "dpt": VIT
    | {"intermediate_size": 16, "backbone_out_indices": [0, 1, 2, 3]}
    | {"neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8},
    "mobilenet_v2": {"depth_multiplier": 0.25, "output_stride": 8},
    "mobilevit": {"hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7, "aspp_out_channels": 8, "output_stride": 16},
    "mobilevitv2": {"width_multiplier": 0.125, "aspp_out_channels": 8, "output_stride": 16},
    "mask2former": {"backbone_config": SWIN, "feature_size": 32, "mask_feature_size": 32, "hidden_dim": 32}
    | {"encoder_layers": 1, "decoder_layers": 2, "encoder_feedforward_dim": 16, "dim_feedforward": 16}
    | {"num_queries": 12, "num_attention_heads": 2, "init_std": 0.2},
    "eomt": EOMT,
    "eomt_dinov3": VIT | {"num_queries": 12, "num_blocks": 1, "intermediate_size": 16, "initializer_range": 0.2},
}


def network(kind, names):
    import transformers

    from unitax.models.outside.hf_settings import ARCHITECTURES

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, id2label=dict(enumerate(names)), **SIZES[kind])
    return getattr(transformers, ARCHITECTURES[kind].network)(config)


def checkpoint(folder, kind="segformer", names=("a", "b")):
    network(kind, names).save_pretrained(folder)
    return f"hf:{folder}"


def edit_json(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def interrupt_at(step):
    def callback(values):
        if values["step"] == step:
            raise InterruptedError

    return callback
