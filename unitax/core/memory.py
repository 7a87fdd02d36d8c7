"""Tuning the C allocator for large arrays that come and go."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for these settings
_LARGEST_IN_TRAINING, _LARGEST = 1 << 24, 1 << 28
_LARGEST_IN_OLD_GLIBC = 1 << 25


def keep_freed_memory(training: bool = False) -> None:
    """Have glibc reuse large blocks. By default it returns each to the system, and the next one faults in page by page.

    This affects the whole process, so only the commands do it and not the library functions. In `training` the very
    largest blocks are still returned: among the maps that wait for the backward pass, their holes raise the peak.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        largest = _LARGEST_IN_TRAINING if training else _LARGEST
        if mallopt(_MMAP_THRESHOLD, largest) or mallopt(_MMAP_THRESHOLD, _LARGEST_IN_OLD_GLIBC):
            mallopt(_TRIM_THRESHOLD, 1 << 30)
