"""Faults of a whole source, which let a model find the right option without reading the item."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from curation.core.columns import to_chunked
from curation.ranking.evidence import SourceView

_FEWEST_ITEMS = 10
_MOST_CHANCE = 0.001
_MUCH_LONGER = 1.25


def _is_giveaway(hits: int, chances: np.ndarray) -> bool:
    """Return whether a rule is right far more often than chance, and not by luck."""
    from scipy.special import bdtrc

    size, chance = len(chances), float(chances.mean())
    far = hits / size >= chance + (1 - chance) / 2
    return bool(far and bdtrc(hits - 1, size, chance) < _MOST_CHANCE)


def find_source_faults(source: SourceView) -> Iterator[str]:
    """Yield a sentence for each way in which a source's options give its labels away."""
    at = np.flatnonzero(source.labels >= 0)
    if not source.task.has_options or len(at) < _FEWEST_ITEMS:
        return
    label, options = (
        source.labels[at],
        to_chunked(source.items["options"].take(at)).combine_chunks(),
    )
    sizes = np.asarray(pc.list_value_length(options))
    starts, chances = sizes.cumsum() - sizes, 1 / sizes
    usual = f"where chance gives {chances.mean():.0%}"
    letter = np.bincount(label).argmax()
    places = {f"option {source.task.scheme.labels[letter]}": label == letter}
    places |= {"the last option": label == sizes - 1} if len(set(sizes)) > 1 else {}
    for place, right in places.items():
        if _is_giveaway(right.sum(), chances):
            yield (
                f"{source.name}: the right answer is {place} in {right.mean():.0%} of the items, "
                f"{usual}. A model can score well by position alone, so shuffle the options."
            )
    lengths = np.array(pc.utf8_length(options.flatten()))
    right_length = lengths[starts + label]
    lengths[starts + label] = 0
    longest = right_length > np.maximum.reduceat(lengths, starts)
    times = right_length.mean() / (lengths.sum() / (sizes - 1).sum())
    if times >= _MUCH_LONGER and _is_giveaway(longest.sum(), chances):
        yield (
            f"{source.name}: the right option is the longest in {longest.mean():.0%} of the items, "
            f"{usual}, and {times:.1f} times as long as the others on average. A model can score "
            "well by length alone, so even the options out."
        )
