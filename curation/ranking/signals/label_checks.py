"""The findings of the checks that doubt a label by a rule, such as `twin_labels`."""

from collections.abc import Iterator

import numpy as np

from curation.dataset.checks.check import WRONG_LABEL
from curation.dataset.checks.registry import CHECKS
from curation.ranking.evidence import BASE_RATE, Odds, Signal, SourceView, log_odds

_CHECKS = [name for name, one in CHECKS.items() if one.about == WRONG_LABEL and not one.weighed]


def gather(source: SourceView) -> Iterator[Odds]:
    findings = source.state.findings
    findings = source.rows_of(findings[findings["check"].isin(_CHECKS)])
    values = np.zeros(len(source.items))
    np.maximum.at(values, findings["row"], log_odds(findings["score"]) - log_odds(BASE_RATE))
    yield Odds(values)


SIGNAL = Signal("checks", WRONG_LABEL, gather)
