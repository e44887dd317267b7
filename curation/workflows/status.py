"""`curate status`."""

import pandas as pd

from curation.core.messages import count, notice
from curation.core.schema import RELEASED, STATUSES
from curation.dataset.state import State, load_state
from curation.dataset.votes.counting import locate, source_of
from curation.sources.store import source_names
from curation.workspace import WorkspaceLike, open_workspace
from curation.workspace.settings import load_settings


def status(*, workspace: WorkspaceLike = ".") -> pd.DataFrame:
    """A row for each source: `items`, `votes` that count, `released`, and `statuses` to counts.

    `stale_votes` and `stale_decisions` are kept but not counted, because their item is gone or has
    other text. `left_out_votes` are those that the policy leaves out.
    """
    space = open_workspace(workspace)
    if not source_names(space):
        load_settings(space)
        return pd.DataFrame(columns=["source", "items", "votes", "released", "statuses"])
    return summarise(load_state(space))


def _per_source(lines: pd.DataFrame) -> pd.Series:
    return source_of(lines["item_id"]).value_counts()


def summarise(state: State) -> pd.DataFrame:
    stored, every, items = state.record, state.all_votes, state.items
    decisions = stored.live(stored.decisions)
    stale = {
        "vote": _per_source(
            stored.judgments.rows(every["line"][every["item"] < 0].to_numpy(), ["item_id"])
        ),
        "decision": _per_source(decisions[locate(decisions, items, "verdict") < 0]),
    }
    for kind, counts in stale.items():
        for source, number in counts.items():
            notice(
                f"{source}: {count(number, kind)} kept but not counted, because the item is gone "
                "or its text has changed."
            )
    rows = []
    for name, span in state.spans.items():
        found = state.outcomes["status"][span].value_counts()
        counted, given, admitted = (
            int(votes["item"].between(span.start, span.stop - 1).sum())
            for votes in (
                state.counted.loc[~state.counted["copy"], ["item"]],
                every,
                state.admitted,
            )
        )
        rows.append(
            {
                "source": name,
                "task": items["task"][span.start],
                "items": span.stop - span.start,
                "votes": counted,
                "released": sum(int(found.get(status, 0)) for status in RELEASED),
                "statuses": {status: int(found[status]) for status in STATUSES if status in found},
                "left_out_votes": given - admitted,
                **{f"stale_{kind}s": int(counts.get(name, 0)) for kind, counts in stale.items()},
            }
        )
    return pd.DataFrame(rows)
