"""Whether to use torch.compile, which needs a compiler on the machine that runs it."""

import os
import shutil
import sysconfig
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch.utils._triton import has_triton


def compiles_by_default(device: torch.device) -> bool:
    """On a GPU that Triton supports. A CPU gains little from it."""
    return device.type == "cuda" and has_triton() and can_compile(device)


@cache
def can_compile(device: torch.device) -> bool:
    """Whether this machine has what compiling needs, as slim images do not. If not, it warns once."""
    # Triton builds its launchers in C, and the kernels for a CPU are C++.
    variable, usual = ("CC", ["gcc", "clang"]) if device.type == "cuda" else ("CXX", ["g++"])
    compilers = [os.environ[variable]] if variable in os.environ else usual
    if not any(map(shutil.which, compilers)):
        missing = f"there is no compiler ({' or '.join(compilers)}). Install one, or name it in ${variable}"
    elif not Path(sysconfig.get_path("include"), "Python.h").is_file():
        missing = "Python's headers are missing. Install them (on Debian: python3-dev)"
    else:
        return True
    warnings.warn(f"Going on without torch.compile, which is slower: {missing}.", stacklevel=2)
    return False


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, fullgraph=True)
