"""exp, log and tanh of vectors, to about the precision of float32."""

import math

from dgse.runtime.simd.vector import Vector, exponent, fma, inlined, maximum, minimum, power_of_two

_LN2 = math.log(2)
_SQRT2 = math.sqrt(2)
# Adding and then subtracting this rounds a float32 to a whole number.
_ROUNDER = 1.5 * 2**23
# Beyond this, tanh is within 3e-7 of 1.
_SATURATED = 8.0


@inlined
def exp(x: Vector) -> Vector:
    """Relative error under 5e-7 for ``x`` from -40 to 40."""
    twos = fma(x, 1 / _LN2, _ROUNDER) - _ROUNDER
    rest = fma(twos, -_LN2, x)
    # The minimax polynomial for the relative error of exp, within ln(2) / 2 of 0, that is exact at 0.
    series = fma(rest, 0.00829031482, 0.0418979307)
    series = fma(rest, series, 0.166676362)
    series = fma(rest, series, 0.499991495)
    series = fma(rest, series, 0.999999707)
    return fma(rest, series, 1.0) * power_of_two(twos)


@inlined
def log(x: Vector) -> Vector:
    """Relative error under 5e-7 for ``x`` from 1 to 1e30."""
    twos = exponent(x * _SQRT2)
    near_one = x * power_of_two(0.0 - twos)
    # log(m) = 2 atanh((m - 1) / (m + 1))
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    series = fma(square, fma(square, fma(square, 2 / 7, 2 / 5), 2 / 3), 2.0)
    return fma(twos, _LN2, ratio * series)


@inlined
def tanh(x: Vector) -> Vector:
    """Relative error under 5e-7 for any ``x``."""
    x = minimum(maximum(x, -_SATURATED), _SATURATED)
    square = x * x
    # The minimax rational function of these degrees, for the relative error up to saturation.
    odd = fma(square, fma(square, fma(square, 1.14282318e-05, 0.00295100613), 0.129256465), 0.999999854)
    even = fma(square, fma(square, fma(square, 2.45914936e-07, 0.000238666669), 0.023815482), 0.462588621)
    return x * odd / fma(square, even, 1.0)
