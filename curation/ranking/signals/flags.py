"""Annotators' flags for no implicature, against those who could have set one and did not."""

from collections.abc import Iterator

import numpy as np

from curation.dataset.checks.check import NO_IMPLICATURE
from curation.ranking.evidence import Odds, Signal, SourceView

_FLAG_ODDS, _NO_FLAG_ODDS = 20.0, 1 / 3
"""A flag says more than its absence, since people overlook an optional box."""


def gather(source: SourceView) -> Iterator[Odds]:
    tally = source.state.tally
    flags, passed = tally.no_implicature[source.span], (tally.offered - tally.flagged)[source.span]
    yield Odds(flags * np.log(_FLAG_ODDS) + passed * np.log(_NO_FLAG_ODDS), by_people=True)


SIGNAL = Signal("flags", NO_IMPLICATURE, gather)
