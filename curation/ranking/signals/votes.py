"""People's votes for and against an item's label."""

from collections.abc import Iterator

import numpy as np

from curation.dataset.checks.check import WRONG_LABEL
from curation.dataset.checks.votes_against import support
from curation.ranking.evidence import Odds, Signal, SourceView

VOTE_ODDS = 9.0
"""What one vote does to the odds: as much as the source's label did."""
_MOST_VOTES = 5


def gather(source: SourceView) -> Iterator[Odds]:
    supporters, rivals = (part[source.span] for part in support(source.state.context))
    votes = np.maximum(source.state.tally.labels[source.span].sum(axis=1), _MOST_VOTES)
    yield Odds(np.log(VOTE_ODDS) * (rivals - supporters) * _MOST_VOTES / votes, by_people=True)


SIGNAL = Signal("votes", WRONG_LABEL, gather)
