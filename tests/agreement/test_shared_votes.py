"""The pairs of raters who share most items."""

import numpy as np
import pytest

from curation.stats.pairs import shared_votes


@pytest.mark.parametrize("seed", range(3))
def test_many_raters_give_the_same_counts_as_comparing_every_pair(seed):
    rng = np.random.default_rng(seed)
    voted = rng.random((1300, 60)) < rng.uniform(0.4, 0.6, (1300, 1))
    rater, item = np.nonzero(voted)
    every = np.triu(voted.astype(int) @ voted.T, k=1)
    found = [*shared_votes(item, rater, np.zeros(len(item), int), 30)]
    assert [len(first) for _, _, first, _ in found] == sorted(every.ravel())[::-1][:30]
    assert len({(a, b) for a, b, first, _ in found if every[a, b] == len(first)}) == 30
