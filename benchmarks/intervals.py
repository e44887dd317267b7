"""How often the interval of `score`'s accuracy covers the truth, and its width, by simulation."""

import numpy as np
import pandas as pd
from scipy.stats import beta

from curation.evaluation.scoring import estimate_shares

from measure import verdict

TRIALS = 2000
ACCURACIES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
DESIGNS = {"one prompt": (1, 0.5), "six prompts, unlike": (6, 0.1), "six prompts, alike": (6, 0.8)}
"""The answers to each item, and the correlation between two answers to one item."""


def simulate(items, truth, answers, correlation, rng):
    """Return the coverage, and the mean width as a ratio to Clopper and Pearson's."""
    size = 1 / correlation - 1
    hits = rng.binomial(answers, rng.beta(truth * size, (1 - truth) * size, (TRIALS, items)))
    sums = (pd.DataFrame({"right": one, "of": answers}) for one in hits)
    found = [estimate_shares(one, {"share": ("right", "of")}, 0)["share"] for one in sums]
    low, high = np.array([(one.low, one.high) for one in found]).T
    right = hits.sum(axis=1) / answers
    lowest = np.nan_to_num(beta.ppf(0.025, right, items - right + 1))
    highest = np.nan_to_num(beta.ppf(0.975, right + 1, items - right), nan=1)
    return ((low <= truth) & (truth <= high)).mean(), (high - low).mean() / (
        highest - lowest
    ).mean()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, design in DESIGNS.items():
        for items in (5, 20, 200):
            coverage, width = np.array([simulate(items, p, *design, rng) for p in ACCURACIES]).T
            verdict(f"{name}, {items} items: lowest coverage", coverage.min(), at_least=0.93)
            verdict(f"{name}, {items} items: widest ratio", width.max().round(9), at_most=1)
