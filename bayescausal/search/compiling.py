"""How the search's kernels are compiled."""

from bayescausal.inference.compiling import cached_compiler

_SOURCES = ["search/sums/*.py", "search/screen/moments.py", "search/screen/regressions.py"]

kernel = cached_compiler(*_SOURCES)
fast_kernel = cached_compiler(*_SOURCES, fastmath=True)  # for loops that must vectorise, and never meet an infinity
