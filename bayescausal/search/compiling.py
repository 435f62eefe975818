"""How the search's kernels are compiled."""

import zlib
from pathlib import Path
from typing import Any

from numba import njit

_SOURCES = ("blocks", "exact", "gibbs", "moments", "regressions")
_DIGEST = zlib.crc32(b"".join(Path(__file__).with_stem(name).read_bytes() for name in _SOURCES))


def kernel(function: Any, fastmath: bool = False) -> Any:
    """Numba's cache watches only a function's own file, so the name watches the files that it calls into."""
    function.__qualname__ += f"_{_DIGEST:x}"
    return njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function)


def fast_kernel(function: Any) -> Any:
    """For loops that must vectorise, and that never meet an infinity."""
    return kernel(function, fastmath=True)
