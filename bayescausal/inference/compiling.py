"""Numba's cache watches only a function's own file. Here a function's name stands for the files that it calls into."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

njit: Any = numba.njit  # its stubs lack the options that we use


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger("bayescausal").warning(
        "No cache folder can be written, so the engine is compiled for each run. Set NUMBA_CACHE_DIR to one that can."
    )


def cached_compiler(*sources: str, **options: Any) -> Callable[[Any], Any]:
    """A decorator that compiles again when any of the sources changes. They are patterns within the package."""
    package = Path(__file__).parents[1]
    digest = zlib.crc32(b"".join(path.read_bytes() for pattern in sources for path in sorted(package.glob(pattern))))

    def compile_cached(function: Any) -> Any:
        function.__qualname__ += f"_{digest:x}"
        compiled = njit(nogil=True, error_model="numpy", **options)(function)
        try:
            compiled.enable_caching()
        except RuntimeError:  # Numba found no folder that it can write to
            _warn_of_no_cache()
        return compiled

    return compile_cached
