"""Functions of float32 vectors, as polynomials. The C library's would take one lane at a time."""

import math
from typing import Any

from numba import float32, int32

from zoo_kernels.cpu.loops.vectors import absolute, convert, fma, inlined, reinterpret, splat, where

_ROUNDER = 1.5 * 2**23  # Adding this leaves a float's nearest integer in its lowest bits.
_LN2_HIGH = 0.693359375  # So few digits that its multiples are exact.
_LN2_LOW = math.log(2) - _LN2_HIGH
_SQRT_HALF_BITS = 0x3F3504F3


@inlined
def maximum(a: Any, b: Any) -> Any:
    """The larger in each lane, and a where either is NaN."""
    return where(a < b, b, a)


@inlined
def minimum(a: Any, b: Any) -> Any:
    """The smaller in each lane, and a where either is NaN."""
    return where(a > b, b, a)


@inlined
def _scaled_exp(r: Any, shifted: Any) -> Any:
    """2ⁿ eʳ for |r| ≤ ln 2 / 2, where n is in the lowest bits of `shifted`. The polynomial is fitted to that range."""
    series = fma(
        fma(fma(fma(fma(r, 0.00829031464, 0.0418979303), r, 0.166676362), r, 0.499991495), r, 0.999999707), r, 1.0
    )
    return reinterpret(float32, reinterpret(int32, series) + (reinterpret(int32, shifted) << 23))


@inlined
def bounded_exp(x: Any) -> Any:
    """eˣ for x up to 88. It is 0 where the result would be subnormal."""
    shifted = fma(x, 1 / math.log(2), _ROUNDER)
    n = shifted - _ROUNDER
    return where(x < -86.6, 0.0, _scaled_exp(fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x)), shifted))


@inlined
def summand_exp(x: Any) -> Any:
    """eˣ for x ≤ 0, in fewer steps. It is less exact only where it is too small to matter in a sum that holds a 1."""
    x = maximum(x, splat(float32, -80))
    shifted = fma(x, 1 / math.log(2), _ROUNDER)
    return _scaled_exp(fma(shifted - _ROUNDER, -math.log(2), x), shifted)


@inlined
def exp(x: Any) -> Any:
    """eˣ for any x."""
    return where(x > 88.3, math.inf, bounded_exp(x))


@inlined
def log(x: Any) -> Any:
    """ln x = n ln 2 + 2 artanh((m - 1) / (m + 1)), where x = 2ⁿ m and m lies between √½ and √2."""
    subnormal = x < 2.0**-126
    word = reinterpret(int32, where(subnormal, x * 2.0**24, x))
    n = (word - _SQRT_HALF_BITS) >> 23
    m = reinterpret(float32, word - (n << 23))
    s = (m - 1.0) / (m + 1.0)
    z = s * s
    series = s * fma(fma(fma(fma(z, 2 / 9, 2 / 7), z, 2 / 5), z, 2 / 3), z, 2.0)
    result = fma(convert(float32, where(subnormal, n - 24, n)), math.log(2), series)
    return where(x == 0.0, -math.inf, where(x < 0.0, math.nan, where(x < math.inf, result, x)))


@inlined
def log1p(x: Any) -> Any:
    """ln(1 + x), with the rounding of the sum undone."""
    u = x + 1.0
    return where((u == 1.0) | (u == math.inf), x, log(u) * (x / (u - 1.0)))


@inlined
def sigmoid(x: Any) -> Any:
    """1 / (1 + e⁻ˣ)"""
    return 1.0 / (1.0 + bounded_exp(minimum(0.0 - x, 87.0)))


@inlined
def tanh(x: Any) -> Any:
    """2 σ(2x) - 1, or Taylor's series near 0, where that difference would lose digits."""
    z = x * x
    return where(z < 0.01, x * fma(fma(z, 2 / 15, -1 / 3), z, 1.0), fma(sigmoid(x + x), 2.0, -1.0))


@inlined
def erf(x: Any) -> Any:
    """The error function, by formula 7.1.26 of Abramowitz and Stegun."""
    t = 1.0 / fma(absolute(x), 0.3275911, 1.0)
    series = t * fma(fma(fma(fma(t, 1.061405429, -1.453152027), t, 1.421413741), t, -0.284496736), t, 0.254829592)
    size = 1.0 - series * bounded_exp(0.0 - x * x)
    return where(x < 0.0, 0.0 - size, size)


@inlined
def gelu(x: Any) -> Any:
    """x Φ(x), where Φ is the standard normal distribution function."""
    return x * 0.5 * (erf(x * math.sqrt(0.5)) + 1.0)
