"""Numba's cache watches only a function's own file. Here a function's name stands for the files that it calls into."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

njit: Any = numba.njit  # its stubs lack the options that we use


def cached_compiler(*sources: str, **options: Any) -> Callable[[Any], Any]:
    """A decorator that compiles again when any of the sources changes. They are patterns within the package."""
    package = Path(__file__).parents[1]
    digest = zlib.crc32(b"".join(path.read_bytes() for pattern in sources for path in sorted(package.glob(pattern))))

    def compile_cached(function: Any) -> Any:
        function.__qualname__ += f"_{digest:x}"
        return njit(cache=True, nogil=True, error_model="numpy", **options)(function)

    return compile_cached
