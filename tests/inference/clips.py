"""Videos for the tests, written by PyAV directly."""

import av
import numpy as np


def drawn(number, size):
    """A bright square at the top left, on a grey that tells the frame's number."""
    picture = np.full((*size, 3), 20 + number % 40 * 4, np.uint8)
    picture[: size[0] // 3, : size[1] // 3] = (250, 240, 30)
    picture[-4:] = np.random.default_rng(number).integers(0, 256, (4, size[1], 3))
    return picture


def clip(path, count=12, size=(32, 48), codec="libx264", rotation=0, sound_seconds=0, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"preset": "veryfast"} if codec == "libx264" else {})
        stream.codec_context.height, stream.codec_context.width = size
        stream.codec_context.pix_fmt = "yuv444p" if size[0] % 2 else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        sound = container.add_stream("aac", 8000, layout="mono") if sound_seconds else None
        for number in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(drawn(number, size), format="rgb24")))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_seconds), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode(None)])
    return path


def cut_off(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 6 // 10])
    return path
