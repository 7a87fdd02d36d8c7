"""Tuning the C allocator for large arrays that come and go."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for these settings
_LARGEST_IN_TRAINING, _LARGEST = 1 << 24, 1 << 28


def keep_freed_memory(training: bool = False) -> None:
    """Have glibc reuse large blocks. By default it returns each to the system, and the next one faults in page by page.

    This affects the whole process, so only the commands do it and not the library functions. In `training` the very
    largest blocks are still returned: among the maps that wait for the backward pass, their holes raise the peak.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, 1 << 30)
        mallopt(_MMAP_THRESHOLD, _LARGEST_IN_TRAINING)
        if not training:
            mallopt(_MMAP_THRESHOLD, _LARGEST)  # older versions refuse this, and keep the lower limit
