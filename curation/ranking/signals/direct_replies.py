"""The form of the reply, as `looks_direct` grades it, and `direct_answer` for any task."""

from collections.abc import Iterator

import numpy as np

from curation.dataset.checks import direct_answer, looks_direct
from curation.dataset.checks.check import NO_IMPLICATURE
from curation.ranking.evidence import BASE_RATE, Odds, Signal, SourceView, log_odds

_WORD_FOR_WORD = 0.9


def gather(source: SourceView) -> Iterator[Odds]:
    graded, plain = (
        source.rows_of(source.state.run_check(module.CHECK.name))
        for module in (looks_direct, direct_answer)
    )
    shares = np.full(len(source.items), BASE_RATE)
    shares[graded["row"]] = graded["score"]
    shares[plain["row"]] = np.maximum(shares[plain["row"]], _WORD_FOR_WORD)
    yield Odds(log_odds(shares) - log_odds(BASE_RATE))


SIGNAL = Signal("the form of the replies", NO_IMPLICATURE, gather)
