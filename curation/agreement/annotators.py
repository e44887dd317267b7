"""`curate annotators`: who agrees with the others, and who needs a look."""

from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from curation.agreement.selection import make_ratings, source_votes
from curation.core.errors import CurateError, require_one_of
from curation.core.messages import step
from curation.dataset.state import State, load_state
from curation.dataset.votes.ratings import Ratings
from curation.dataset.votes.read_ratings import FileOptions, read_ratings, require_one_input
from curation.stats import coefficients
from curation.stats.distance import Distance
from curation.stats.raters import Comparison, Raters
from curation.tables import TableSource, write_table
from curation.workspace import WorkspaceLike

ENOUGH_VOTES = 20
_FALSE_ALARMS = 0.01
"""For each kind of evidence, over all the annotators of one table."""
_MOST_LABELS = 50


def annotators(
    file: TableSource | None = None,
    *,
    source: str | None = None,
    round: str | None = None,
    level: str = "nominal",
    out: str | PathLike[str] | None = None,
    workspace: WorkspaceLike = ".",
    **reading: Unpack[FileOptions],
) -> pd.DataFrame:
    """A row for each annotator in a table of votes, or in each source of the workspace.

    `agreement` is with the others' consensus on `compared` items. `bias` is the share of their
    votes for `bias_label` less the others' share on the same items (at the interval and ratio
    levels, their mean less the others'). `evidence` says why someone `needs_look`.
    """
    require_one_of("level", level, coefficients.LEVELS)
    require_one_input(file, reading, source or round)
    if file is None:
        sets = workspace_ratings(load_state(workspace), source, round)
    else:
        sets = [read_ratings(file, reading)]
    result = profile_all(sets, level)
    if result.empty:
        raise CurateError(
            "These votes name no annotators. `curate agree` measures them as a whole; "
            "if a column does name them, give --column annotator=HEADER."
        )
    if out is not None:
        write_table(result, out)
    return result


def workspace_ratings(
    state: State, source: str | None = None, round: str | None = None
) -> list[Ratings]:
    """Each source's votes, all together, so that a round's annotators meet upstream's."""
    sets = []
    for name in state.names(source):
        votes = source_votes(state, name)
        if round is not None:
            require_one_of("round", round, state.record.round_names)
            votes = votes[votes["round"] == round]
        if votes["person"].notna().any():
            by_text = votes.assign(item=state.twins[votes["item"]])
            sets.append(make_ratings(state, name, by_text, "task", source=name))
    return sets


def profile_all(sets: list[Ratings], level: str = "nominal") -> pd.DataFrame:
    tables = [_profile(ratings, level) for ratings in sets if len(ratings.annotators[1])]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _sure(found: Comparison, tests: int = 1) -> Any:
    bar = _FALSE_ALARMS / (len(found.items) * tests)
    return (found.items >= ENOUGH_VOTES) & (found.p_value < bar)


def _profile(ratings: Ratings, level: str) -> pd.DataFrame:
    step(f"Comparing the annotators of {ratings.name}")
    (people, names), values = ratings.annotators, ratings.values(level)
    raters = Raters(ratings.patterns, ratings.items[0], people, ratings.label_codes, len(names))
    evidence: list[list[str]] = [[] for _ in names]
    consensus = raters.with_consensus()
    _add_disagreement(raters, values, level, evidence)
    bias_label, bias = _bias(raters, ratings, level, evidence)
    seconds = _seconds(ratings, evidence)
    table = {
        "name": ratings.name,
        "annotator": names,
        "votes": np.bincount(people[people >= 0]),
        "compared": consensus.items,
        "agreement": consensus.own,
        "alpha": coefficients.alpha(ratings.patterns, level, values)(
            ratings.patterns.items[None, :].astype(float)
        )[0],
        "alpha_without": raters.alpha_without_each(level, values),
        "bias_label": pd.Series(bias_label, dtype="str"),
        "bias": bias,
        "median_seconds": seconds,
        "needs_look": [bool(reasons) for reasons in evidence],
        "evidence": pd.Series([" ".join(reasons) or None for reasons in evidence], dtype="str"),
    }
    frame = pd.DataFrame(table | {"read_as": ratings.about.get("read_as")})
    frame = frame.sort_values(["needs_look", "agreement"], ascending=[False, True], kind="stable")
    return frame if "read_as" in ratings.about else frame.drop(columns="read_as")


def _add_disagreement(raters: Raters, values: Any, level: str, evidence: list[list[str]]) -> None:
    nominal = level == "nominal"
    found = raters.disagreement(Distance("nominal" if nominal else "linear", values))
    large = found.own - found.others >= 0.1 if nominal else found.own >= 1.5 * found.others
    for at in np.flatnonzero(_sure(found) & large):
        own, others = found.own[at], found.others[at]
        evidence[at].append(
            f"On {found.items[at]:,} items they agree with another annotator {1 - own:.0%} of the "
            f"time, and the others with one another {1 - others:.0%}."
            if nominal
            else f"On {found.items[at]:,} items they are {own:.3g} from another annotator on "
            f"average, and the others {others:.3g} from one another."
        )


def _bias(
    raters: Raters, ratings: Ratings, level: str, evidence: list[list[str]]
) -> tuple[list[str | None], Any]:
    labels = ratings.labels
    if level in ("interval", "ratio"):
        found = raters.mean_of(ratings.values(level))
        return [None] * raters.size, found.own - found.others
    if len(labels) > _MOST_LABELS:
        return [None] * raters.size, np.nan
    shares = [raters.mean_of(chosen) for chosen in np.eye(len(labels))]
    gaps = np.array([found.own - found.others for found in shares])
    favourite = np.nan_to_num(gaps).round(12).argmax(axis=0)
    bias = gaps[favourite, np.arange(raters.size)]
    # Against one other person, nothing says which of the two is biased.
    in_company = raters.disagreement(Distance("nominal", np.zeros(1))).items >= ENOUGH_VOTES
    for label, found in enumerate(shares):
        for at in np.flatnonzero(
            _sure(found, len(labels)) & (favourite == label) & (bias >= 0.2) & in_company
        ):
            evidence[at].append(
                f"They chose {labels[label]} for {found.own[at]:.0%} of {found.items[at]:,} items, "
                f"and the others for {found.others[at]:.0%} of the same."
            )
    return [
        labels[at] if gap > 1e-12 else None for at, gap in zip(favourite, bias, strict=True)
    ], bias


def _seconds(ratings: Ratings, evidence: list[list[str]]) -> Any:
    if "seconds" not in ratings.votes:
        return np.nan
    timed = ratings.votes.groupby("annotator")["seconds"].agg(["median", "count"])
    timed = timed.reindex(ratings.annotators[1])
    medians = timed["median"].to_numpy()
    for at in np.flatnonzero((timed["count"] >= ENOUGH_VOTES) & (timed["count"].gt(0).sum() > 2)):
        if medians[at] < (usual := np.nanmedian(np.delete(medians, at))) / 4:
            evidence[at].append(
                f"They took a median {medians[at]:.3g} s over {timed['count'].iloc[at]:,} votes, "
                f"and the others {usual:.3g} s."
            )
    return medians
