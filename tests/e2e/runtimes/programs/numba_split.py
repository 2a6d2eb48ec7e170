"""Spends 60, 30 and 10% of its time in three compiled functions, by the CPU clock."""
import sys
import time

import numba

jit = numba.njit(parallel="parallel" in sys.argv, cache="cache" in sys.argv)


@jit
def heavy(count):
    total = 0.0
    for i in numba.prange(count):
        total += 1.0 / (1.0 + i * i)
    return total


@jit
def medium_2d(count):
    total = 0.0
    for i in numba.prange(count):
        total += 1.0 / (2.0 + i * i)
    return total


@numba.vectorize(["f8(i8)"], cache="cache" in sys.argv)
def light_σ(count):
    total = 0.0
    for i in range(count):
        total += 1.0 / (3.0 + i * i)
    return total


def spend(function, seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        function(5_000_000)


work = {heavy: 0.6, medium_2d: 0.3, light_σ: 0.1}
print([round(float(function(1000)), 6) for function in work])
if "brief" not in sys.argv:
    for function, seconds in work.items():
        spend(function, 1.5 * seconds)
sys.exit(3)
