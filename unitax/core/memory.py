"""Tuning the C allocator for large arrays that come and go."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it returns each to the system, and the next one faults in page by page.

    This affects the whole process, so only the commands do it and not the library functions.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        trim_threshold, mmap_threshold = -1, -3
        if mallopt(mmap_threshold, 1 << 28) or mallopt(mmap_threshold, 1 << 25):  # older versions allow no more
            mallopt(trim_threshold, 1 << 30)
