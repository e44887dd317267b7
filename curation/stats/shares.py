"""Intervals for a share, and for the difference of two, that hold on small and unanimous samples.

An item may add several answers to a share, so items are the units. The lower bound is that of the
sample with one more item that is as bad as can be, and the upper with one that is as good. The
distribution of that sample's mean is taken as the beta with its mean and variance. With one
answer to an item, this is exactly the interval of Clopper and Pearson.
"""

from collections.abc import Sequence

import numpy as np

from curation.stats.estimate import Estimate, Floats

Counts = tuple[Floats, Floats]
"""What each item adds to a share's numerator, and to its denominator."""


def _bound(shares: Sequence[Counts], extremes: Sequence[int], level: float) -> float:
    """Return a quantile of the first share less any second, with an item more at the `extremes`."""
    from scipy.special import betaincinv

    mean, errors = 0.0, np.zeros(len(shares[0][0]) + 1)
    for sign, (hits, totals), extreme in zip((1, -1), shares, extremes, strict=False):
        weight = (totals @ totals) / totals.sum()
        hits, totals = np.append(hits, extreme * weight), np.append(totals, weight)
        mean += sign * (share := hits.sum() / totals.sum())
        errors += sign * (hits - share * totals) / totals.sum()
    items = 1 + np.count_nonzero(sum(totals for _, totals in shares))
    lowest, span = 1 - len(shares), len(shares)
    centre, variance = (mean - lowest) / span, (errors @ errors) * items / (items + 1) / span**2
    if variance < 1e-24:  # Every item is at the extreme too.
        return mean
    size = max(float(centre * (1 - centre) / variance) - 1, 1.0)
    return float(lowest + span * betaincinv(centre * size, (1 - centre) * size, level))


def estimate_share(share: Counts, less: Counts | None = None, *, undefined: str) -> Estimate:
    """Return a share with its 95% interval, or its difference from another on the same items."""
    shares = [share, less] if less else [share]
    if not all(totals.sum() > 0 for _, totals in shares):
        return Estimate.undefined(undefined)
    first, *second = (float(hits.sum() / totals.sum()) for hits, totals in shares)
    value = first - sum(second)
    low, high = _bound(shares, (0, 1), 0.025), _bound(shares, (1, 0), 0.975)
    return Estimate(value, min(float(low), value), max(float(high), value))
