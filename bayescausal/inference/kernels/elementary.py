"""Single-precision functions that vectorise, which the C library's do not, and the compiler settings."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from bayescausal.inference.compiling import cached_compiler, njit
from bayescausal.inference.kernels.layout import CHUNK

_FAST = {"reassoc", "contract", "arcp", "nsz", "afn"}  # all but the promise that nothing is infinite or NaN
_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SHARED = ("specs/ladder.py", "specs/responses/*.py")
exported = cached_compiler("inference/kernels/*.py", *_SHARED, fastmath=False)
compiled = njit(fastmath=False, **_INNER)
# A loop with fast arithmetic rounds differently on its vector and scalar paths, and takes the scalar one if what it
# writes lies within a few vectors of what it reads. So such loops write only to `workspace`, which nothing is near.
vectorised, inlined = njit(fastmath=_FAST, **_INNER), njit(fastmath=_FAST, forceinline=True, **_INNER)
intrinsic: Any = extending.intrinsic

Single = Any  # a float32 scalar
f4: Any = np.float32
ZERO, HALF, ONE, TWO = f4(0), f4(0.5), f4(1), f4(2)
LOG_TWO_PI = float(np.log(2 * np.pi))


@intrinsic
def _from_bits(_context: Any, bits: Any) -> Any:
    return types.float32(types.int32), lambda _c, builder, _s, args: builder.bitcast(args[0], ir.FloatType())


@intrinsic
def _to_bits(_context: Any, value: Any) -> Any:
    return types.int32(types.float32), lambda _c, builder, _s, args: builder.bitcast(args[0], ir.IntType(32))


# A least-squares fit of 2**f on [-1/2, 1/2], with a relative error under 1e-7.
_P0, _P1, _P2, _P3, _P4, _P5 = map(
    f4, (1.00000007, 0.693146949, 0.240221218, 0.0555074262, 0.00967545975, 0.00132669704)
)


@inlined
def exp_below(x: Single) -> Single:
    """For x under 60. It stops at exp(-60), which keeps products clear of slow subnormal numbers."""
    power = (x if x > f4(-60) else f4(-60)) * f4(1.4426950408889634)
    whole = np.rint(power)
    f = power - whole
    square = f * f
    series = (_P0 + _P1 * f) + square * ((_P2 + _P3 * f) + square * (_P4 + _P5 * f))
    return _from_bits(np.int32(_to_bits(series) + np.int32(np.int32(whole) << np.int32(23))))


@inlined
def exp(x: Single) -> Single:
    return exp_below(x if x < f4(60) else f4(60))


@inlined
def _log_ratio(s: Single) -> Single:
    """log((1 + s) / (1 - s)) for |s| < 0.18."""
    square = s * s
    return s * (TWO + square * (f4(2 / 3) + square * (f4(2 / 5) + square * f4(2 / 6.85))))


@inlined
def log(x: Single) -> Single:
    bits = _to_bits(x)
    twos = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))  # leaves a mantissa in [0.707, 1.414)
    mantissa = _from_bits(np.int32(bits - np.int32(twos << np.int32(23))))
    return f4(twos) * f4(0.6931471805599453) + _log_ratio((mantissa - ONE) / (mantissa + ONE))


@inlined
def log1p(x: Single) -> Single:
    near, far = _log_ratio(x / (TWO + x)), log(ONE + x)
    return near if x < f4(0.4) else far


@inlined
def softplus(x: Single) -> tuple[Single, Single]:
    """log(1 + exp(x)) and its derivative."""
    small = exp(-abs(x))
    return (x if x > ZERO else ZERO) + log1p(small), (ONE if x > ZERO else small) / (ONE + small)


@inlined
def add_scaled(total: np.ndarray, factor: Single, values: np.ndarray, count: int) -> None:
    for i in range(count):
        total[i] += factor * values[i]


@inlined
def dot(first: np.ndarray, second: np.ndarray, count: int) -> Single:
    total = ZERO
    for i in range(count):
        total += first[i] * second[i]
    return total


@compiled
def workspace(rows: int) -> np.ndarray:
    """Rows as long as a chunk, between two that are left unused."""
    return np.empty((rows + 2, CHUNK), np.float32)[1:-1]


@vectorised
def normalise(logits: np.ndarray, kinds: int, count: int, log_total: np.ndarray, inverse: np.ndarray) -> None:
    """Log-sum-exp down the rows. Afterwards `logits * inverse` are the shares."""
    for i in range(count):
        log_total[i], inverse[i] = logits[0, i], ZERO
    for k in range(1, kinds):
        for i in range(count):
            log_total[i] = logits[k, i] if logits[k, i] > log_total[i] else log_total[i]
    for k in range(kinds):
        row = logits[k]
        for i in range(count):
            row[i] = exp_below(row[i] - log_total[i])
        for i in range(count):
            inverse[i] += row[i]
    for i in range(count):
        log_total[i] += log(inverse[i])
        inverse[i] = ONE / inverse[i]


@compiled
def cholesky(matrix: np.ndarray, lower: np.ndarray) -> None:
    """Written out because these matrices are so small that a call to LAPACK would cost more than the work."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            lower[j, i] = 0.0
            lower[i, j] = np.sqrt(max(rest, 1e-14 * matrix[i, i])) if i == j else rest / lower[j, j]


@compiled
def invert(matrix: np.ndarray, inverse: np.ndarray, work: np.ndarray) -> float:
    """Invert a positive definite matrix, and return its log determinant."""
    size, log_determinant = len(matrix), 0.0
    cholesky(matrix, work)
    for i in range(size):
        log_determinant += 2 * np.log(work[i, i])
        work[i, i] = 1 / work[i, i]
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total += work[i, k] * work[k, j]
            work[i, j] = -total * work[i, i]
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(i, size):
                total += work[k, i] * work[k, j]
            inverse[i, j] = inverse[j, i] = total
    return log_determinant
