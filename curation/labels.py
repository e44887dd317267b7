"""Labels and splits as people write them."""

from collections.abc import Mapping, Sequence

from curation.errors import quoted
from curation.schema import FLAGS, LABELS
from curation.text import clean, fold

# Digits are left out on purpose: data sets disagree on what 0 and 1 mean.
_SPELLINGS = {
    "polar": {"y": "yes", "n": "no"},
    "nli": {"entails": "entailment", "contradicts": "contradiction"},
    "choice": {},
}
_SPLITS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "development": "validation",
    "test": "test",
    "testing": "test",
}
FLAG_SETS = [[flag for bit, flag in enumerate(FLAGS) if n >> bit & 1] for n in range(4)]
"""Every set of flags, numbered with a bit for each flag."""
SAY_WHAT = " Mend it, or say what it means with --label FROM=TO."
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})


def is_missing(cell: str) -> bool:
    """Whether a label cell is empty, or holds what R, pandas or SQL write for empty."""
    return cell.strip().casefold() in _MISSING


def read_split(cell: str) -> str | None:
    return _SPLITS.get(fold(cell))


def read_flag(cell: str) -> str | None:
    return flag if (flag := fold(cell)) in FLAGS else None


def translate(cell: str, meanings: Mapping[str, str]) -> str:
    """Apply the user's own `--label FROM=TO` pairs."""
    key = clean(cell).casefold()
    return next((to for name, to in meanings.items() if clean(name).casefold() == key), cell)


def read_label(cell: str, task: str, options: Sequence[str] = ()) -> str | None:
    """The label that a cell names, or None. A choice may be named by its letter or its text."""
    scheme = scheme_of(task, options)
    # "yes?" is a doubt, not a spelling of yes.
    name = "" if "?" in cell else _SPELLINGS[task].get(fold(cell), fold(cell))
    wanted = clean(cell).casefold()
    named = {
        label for label, text in zip(scheme, options, strict=False) if text.casefold() == wanted
    }
    if name in scheme:
        # "A" is unclear where it is also the second option's text. A plain "a" is the label.
        return name if named <= {name} or (cell.strip() == name and name not in options) else None
    return named.pop() if len(named) == 1 else None


def scheme_of(task: str, options: Sequence[str] = ()) -> tuple[str, ...]:
    """The labels that an item can have."""
    return LABELS[task][: len(options) or None]


def lettered_options(options: Sequence[str] | None) -> str:
    """One option to a line, each after its label."""
    pairs = zip(LABELS["choice"], options or (), strict=False)
    return "\n".join(f"{letter}. {text}" for letter, text in pairs)


def not_a_label(cell: str, expected: Sequence[str]) -> str:
    return f"{quoted(cell)} is not a label. Expected one of: {', '.join(expected)}."
