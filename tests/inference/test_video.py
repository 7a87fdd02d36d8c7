from fractions import Fraction

import av
import numpy as np
import pytest

from tests.inference.clips import clip, cut_off, drawn
from unitax.core.errors import UnitaxError
from unitax.inference.video import Video, VideoWriter

KINDS = [
    ("a.mp4", {"movflags": "faststart"}),
    ("a.mkv", {}),
    ("a.avi", {"codec": "ffv1"}),
    ("a.avi", {}),
    ("a.webm", {"codec": "libvpx"}),
]


@pytest.mark.parametrize(("name", "options"), [*KINDS, ("a.ts", {}), ("c:d.MOV", {}), ("a.mkv", {"sound_seconds": 2})])
def test_frames_come_in_order_with_their_numbers(tmp_path, name, options):
    frames = list(Video(clip(tmp_path / name, **options)).frames(every=5))
    assert [frame.number for frame in frames] == [0, 5, 10]
    assert [int(frame.pixels[16, 40, 0]) for frame in frames] == pytest.approx([20, 40, 60], abs=4)


@pytest.mark.parametrize(("name", "options"), KINDS)
def test_a_cut_off_video_gives_its_frames_and_then_says_so(tmp_path, name, options):
    frames = []
    with pytest.raises(UnitaxError, match=r"cut off or damaged after \d+ frames of about 100"):
        frames.extend(Video(cut_off(clip(tmp_path / name, 100, **options))).frames())
    assert 20 < len(frames) < 70 and int(frames[15].pixels[16, 40, 0]) == pytest.approx(80, abs=4)


def test_joined_recordings_are_one_video(tmp_path):
    parts = [clip(tmp_path / "a.ts", 10).read_bytes(), clip(tmp_path / "b.ts", 10, (48, 64)).read_bytes()]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = list(Video(tmp_path / "joined.ts").frames())
    assert [frame.pixels.shape[0] for frame in frames] == [32] * 10 + [48] * 10
    assert np.diff([frame.seconds for frame in frames]) == pytest.approx(0.04)


def test_the_frames_behind_a_damaged_spot_are_read_too(tmp_path):
    with av.open(path := clip(tmp_path / "a.mp4", 40)) as container:
        place = [packet.pos for packet in container.demux()][20]
    content = bytearray(path.read_bytes())
    content[place : place + 8] = b"\xff" * 8
    path.write_bytes(content)
    frames = []
    with pytest.raises(UnitaxError, match=r"damaged after 1\d frames of about 40\. Of its later frames 2\d could be"):
        frames.extend(Video(path).frames())
    assert len(frames) == 39


def test_what_is_no_video_is_refused_and_a_playlist_is_not_followed(tmp_path):
    clip(tmp_path / "other.mkv")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    for path in (tmp_path / "list.mp4", cut_off(clip(tmp_path / "a.mp4", 50))):
        with pytest.raises(UnitaxError, match="no video, or it is cut off"):
            Video(path)


@pytest.mark.parametrize(("rotation", "corner"), [(-90, (2, -3)), (90, (-3, 2)), (180, (-3, -3))])
def test_a_phone_video_is_turned_upright(tmp_path, rotation, corner):
    """A phone that is held upright stores -90, and players then turn its frames clockwise."""
    pixels = next(Video(clip(tmp_path / "a.mp4", 1, rotation=rotation)).frames()).pixels
    assert pixels.shape == ((32, 48, 3) if rotation == 180 else (48, 32, 3)) and pixels[corner][0] > 200


def test_a_thermal_video_keeps_its_bits(tmp_path):
    stored = np.arange(7000, 7000 + 15 * 21, dtype=np.uint16).reshape(15, 21)
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=21, height=15, pix_fmt="gray16le")
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, format="gray16le")), *stream.encode(None)])
    assert np.array_equal(next(Video(tmp_path / "a.mkv").frames()).pixels, stored)


def test_a_written_video_suits_browsers_and_keeps_times_and_colours(tmp_path):
    writer = VideoWriter(tmp_path / "a.mp4", Fraction(5))
    for number, seconds in enumerate([1, 1.2, 1.7]):
        writer.add(drawn(number, (33, 47)), seconds)
    writer.close()
    frames = list(Video(tmp_path / "a.mp4").frames())
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.2, 0.7])
    assert frames[0].pixels.shape == (34, 48, 3) and np.allclose(frames[0].pixels[3, 3], [250, 240, 30], atol=8)
    with av.open(tmp_path / "a.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    content = (tmp_path / "a.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
