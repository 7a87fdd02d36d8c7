"""Reading a video frame by frame, and writing one that a browser plays. Both need PyAV."""

import importlib.util
import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from unitax.core.errors import UnitaxError
from unitax.data.images import MAX_PIXELS

_SUFFIXES = {f".{name}" for name in "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv".split()}  # noqa: SIM905
# FFmpeg goes by a file's content, and a playlist under a video's name would have it open other files and addresses.
_READ_OPTIONS = {"format_whitelist": "asf,avi,flv,matroska,mov,mpeg,mpegts,ogg", "max_pixels": str(MAX_PIXELS)}
_USUAL_RATE = Fraction(25)
_SLACK_FRAMES = 2.5  # a whole file's header may promise this much more than it holds
_SOUND_DELAY = 0.25  # and these seconds, by which a sound encoder may start early
_TICK = Fraction(1, 90_000)


class VideoFrame(NamedTuple):
    number: int  # its place in the video, from 0
    seconds: float
    pixels: np.ndarray  # upright; uint8 RGB [H, W, 3] or, from a grey video of more than 8 bits, uint16 [H, W]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def require_video_extra(path: Path) -> None:
    if not importlib.util.find_spec("av"):
        raise UnitaxError(f"Reading the video {path} needs the video extra. Run: pip install 'unitax[video]'")


class Video:
    """`count` is the number of frames that the header leads one to expect, or 0."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (container, stream):
            self.rate: Fraction = stream.average_rate or stream.guessed_rate or _USUAL_RATE
            self._seconds = _promised_seconds(container, stream)
            self.count: int = stream.frames or round(self._seconds * self.rate)

    def frames(self, every: int = 1) -> Iterator[VideoFrame]:
        """Frames 0, `every`, 2 * `every`, ... A cut or damaged video gives all that it has, and then raises."""
        if every < 1:
            raise UnitaxError(f"'every' counts frames, so it must be 1 or more, not {every}.")
        number, read, first_fault = 0, 0, None
        seconds, shift = -math.inf, 0.0
        for frame in self._decoded():
            if frame is None or frame.is_corrupt:
                first_fault = number if first_fault is None else first_fault
                number += frame is not None
                continue
            stated = float(number / self.rate) if frame.time is None else frame.time
            if stated + shift < seconds - _SLACK_FRAMES / self.rate:  # in joined recordings, the clock starts again
                shift = seconds + 1 / self.rate - stated
            seconds = stated + shift
            if number % every == 0:
                yield VideoFrame(number, seconds, _of(frame))
            number, read = number + 1, read + 1
        if first_fault is not None or not number:
            good = first_fault or 0
            whole = f" of about {self.count:,}" if self.count > good else ""
            later = f" Of its later frames {read - good:,} could be read, perhaps garbled." if read > good else ""
            raise UnitaxError(
                f"{self.path} is cut off or damaged after {good:,} frames{whole}.{later} Copy it again to get the rest."
            )

    def _decoded(self) -> Iterator[Any]:
        """PyAV's frames, and None wherever something is missing."""
        import av

        end, is_whole = 0.0, True
        with self._opened() as (container, stream):
            stream.codec_context.thread_type = "SLICE"  # with a thread for each frame, errors get lost
            slack = _SLACK_FRAMES / self.rate + (_SOUND_DELAY if container.streams.audio else 0)
            # A transport stream also flags intact packets, where two recordings were joined.
            trusts_flags = container.format.name != "mpegts"
            try:
                for packet in container.demux():  # the sound too, since the header's length may be the sound's
                    end = max(end, _end_of(packet))
                    if packet.stream is not stream or not packet.size:
                        continue
                    is_whole = not packet.is_corrupt  # so the last packet's flag always counts
                    if not is_whole and trusts_flags:
                        break
                    try:
                        yield from packet.decode()
                    except av.FFmpegError:
                        yield None
            except av.FFmpegError:
                is_whole = False
            yield from stream.decode(None)  # those that the decoder held back
        if not is_whole or end < self._seconds - slack:
            yield None

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        require_video_extra(self.path)
        import av

        if not self.path.is_file():
            raise UnitaxError(f"There is no file {self.path}. Check the path.")
        try:
            with av.open(f"file:{self.path}", options=_READ_OPTIONS) as container:
                stream = container.streams.best("video")
                if stream is None or stream.codec_context is None:
                    raise UnitaxError(f"{self.path} holds no picture that FFmpeg can decode. Convert it to H.264.")
                yield container, stream
        except av.FFmpegError as error:
            raise UnitaxError(
                f"Cannot read {self.path}: it is no video, or it is cut off. Many MP4 and MOV files have their index "
                "at the end, and no frame can be found without it. Copy the file again."
            ) from error


def _promised_seconds(container: Any, stream: Any) -> float:
    if container.format.name == "avi":  # FFmpeg shortens the length of a cut AVI to fit, but leaves the count
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / 1e6


def _end_of(packet: Any) -> float:
    start = packet.dts if packet.pts is None else packet.pts
    return 0 if start is None else float((start + (packet.duration or 0)) * packet.time_base)


def _of(frame: Any) -> np.ndarray:
    is_deep_grey = frame.format.name.startswith("gray") and frame.format.components[0].bits in range(9, 17)
    if is_deep_grey:  # as stored: FFmpeg would stretch 10 or 12 bits to 16
        plane = frame.planes[0]
        values = np.frombuffer(plane, ">u2" if frame.format.is_big_endian else "<u2")
        pixels = values.reshape(frame.height, -1)[:, : frame.width].astype(np.uint16)
    else:
        pixels = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))  # phones store how they were held


class VideoWriter:
    """H.264 in MP4 with the index first. The first picture sets the size, and each keeps its time."""

    def __init__(self, path: Path, rate: Fraction) -> None:
        import av

        self._container = av.open(f"file:{path}", "w", "mp4", options={"movflags": "faststart"})
        self._rate, self._last = rate, -1
        self._start = 0.0
        self._stream: Any = None

    def add(self, picture: np.ndarray, seconds: float) -> None:
        """`picture` is uint8 RGB [H, W, 3]."""
        import av

        height, width = picture.shape[:2]
        even: Any = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # as 4:2:0 needs
        if self._stream is None:
            self._begin(*even.shape[:2])
            self._start = seconds
        frame, codec = av.VideoFrame.from_ndarray(even, format="rgb24"), self._stream.codec_context
        frame = frame.reformat(codec.width, codec.height, "yuv420p", dst_colorspace="ITU709")
        self._last = max(self._last + 1, round((seconds - self._start) / _TICK))
        frame.pts, frame.time_base = self._last, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._stream is not None:
                self._container.mux(self._stream.encode(None))

    def _begin(self, height: int, width: int) -> None:
        colors = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709"}
        options = {"preset": "superfast", "crf": "22", "bf": "0", **colors}
        self._stream = self._container.add_stream("libx264", self._rate.limit_denominator(1001), options)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = width, height, "yuv420p", _TICK
