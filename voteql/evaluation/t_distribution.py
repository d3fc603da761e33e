"""Student's t quantile. Importing SciPy's would take longer than a whole cached run."""

import math
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=256)
def t_quantile(tail: float, freedom: int) -> float:
    """The value that t exceeds with probability `tail`, which is below one half."""
    # In the angle atan(t / sqrt(freedom)), P(|T| < t) is a finite series. It is also concave, so
    # Newton's steps from zero never overshoot.
    odd = freedom % 2
    powers = 2 * np.arange(freedom // 2)
    factors = np.where(powers > 0, (powers + odd - 1) / np.maximum(powers + odd, 1), 1).cumprod()
    slope = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    angle = 0.0
    for _ in range(100):
        cosine = math.cos(angle)
        series = math.sin(angle) * float((factors * cosine**powers).sum())
        inside = (angle + cosine * series) * 2 / math.pi if odd else series
        step = (1 - 2 * tail - inside) * math.sqrt(math.pi) / (slope * cosine ** (freedom - 1))
        angle += step
        if step < 1e-12:
            break
    return math.sqrt(freedom) * math.tan(angle)
