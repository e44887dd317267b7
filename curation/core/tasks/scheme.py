"""A label scheme: a source's labels in class order, and the ways that people write them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from curation.core.errors import CurateError, quoted
from curation.core.text import clean, escape_controls, fold, label_key, parse_number

FLAG_NAMES = {"no_implicature": "No implicature", "broken": "Broken item"}
"""The flags that an annotator can set in any task, as a form shows them."""
MOST_LABELS = 100
_SIGNED = re.compile(r"^[+-]|[+-]$")


class Label(NamedTuple):
    name: str
    title: str
    """What a form calls it."""
    description: str = ""
    spellings: tuple[str, ...] = ()
    """Other ways to write it. Never digits, since data sets disagree on what 0 and 1 mean."""


@dataclass(frozen=True)
class Scheme:
    """A set of labels, in class order. Two schemes may have labels in common."""

    entries: tuple[Label, ...]
    polarity: tuple[str, ...] = ()
    """The labels that mean no and yes, in that order, where the scheme has them."""
    unusable: str | None = None
    """The label that marks an item as not usable."""
    is_own: bool = False
    """Whether a source has it in place of its task's."""

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Return the labels in the form in which two schemes' are compared."""
        return tuple(map(label_key, self.labels))

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        """Map the loose spellings that only one label has to that label."""
        pairs = {
            (fold(text), one.name)
            for one in self.entries
            for text in (one.name, *one.spellings)
            if parse_number(label_key(text)) is None
        }
        uses = Counter(text for text, _ in pairs)
        return {text: name for text, name in pairs if text and uses[text] == 1}

    def with_labels(self, labels: Sequence[str], descriptions: Mapping[str, str]) -> "Scheme":
        """Return a source's own scheme. A choice among this one's labels keeps their wording."""
        known = dict(zip(self.keys, self.entries, strict=True))
        own = {label_key(label): label for label in labels}
        entries = []
        for key, label in own.items():
            entry = known.get(key, Label(label, label))
            if not own.keys() <= known.keys():
                entry = Label(label, label, "", entry.spellings)
            description = clean(descriptions.get(label, entry.description))
            entries.append(entry._replace(name=label, description=description))
        polarity = [own[name] for name in self.polarity if own.keys() >= {*self.polarity}]
        return Scheme(tuple(entries), tuple(polarity), is_own=True)

    def labels_for(self, options: Sequence[str] | None) -> tuple[str, ...]:
        """Return the labels that an item with these options, or with none, can have."""
        return self.labels[: len(options or ()) or None]

    def labels_to_ask(self, used: Collection[str]) -> tuple[str, ...]:
        """Return what a model chooses among. Of a task's labels beyond no and yes, the `used`."""
        if self.is_own or not self.polarity:
            return self.labels
        return tuple(label for label in self.labels if label in used or label in self.polarity)

    def _name_of(self, cell: str) -> str | None:
        if (key := label_key(cell)) in self.keys:
            return self.labels[self.keys.index(key)]
        # "yes?" is a doubt, and among a source's own labels "A-" need not be "A".
        if "?" in cell or (self.is_own and _SIGNED.search(key)):
            return None
        return self._by_spelling.get(fold(cell))

    def read(self, cell: str, options: Sequence[str] | None = None) -> str | None:
        """Return the label that a cell names. An option is named by its letter or its text."""
        labels, options, wanted = self.labels_for(options), options or (), clean(cell).casefold()
        name, pairs = self._name_of(cell), zip(labels, options, strict=False)
        by_text = {label for label, text in pairs if text.casefold() == wanted}
        if name not in labels:
            return by_text.pop() if len(by_text) == 1 else None
        # "A" is unclear where it is also the second option's text. A plain "a" is the label.
        return name if by_text <= {name} or (cell.strip() == name and name not in options) else None

    def read_opening(self, cell: str) -> str | None:
        """Return the label that free text starts with, as in "Yes. It sells fast."

        A yes or a no goes by the first letters, as in George & Mamidi's published benchmark, so
        that scores compare. The check `unclear_label` holds an item where that may be wrong.
        """
        text = clean(cell).casefold().lstrip("\"'“‘([* ")
        for label in () if self.unusable else sorted(self.labels, key=len, reverse=True):
            if re.match(rf"{re.escape(label.casefold())}(?!\w|[.,]\d)", text):
                return label
        return next((one for one in self.polarity if fold(cell).startswith(fold(one))), None)


def check_labels(given: Sequence[str]) -> tuple[str, ...]:
    """Return the labels of a source's own scheme, cleaned, or raise if they cannot be one."""
    labels = tuple(clean(str(label)) for label in given)
    if not 2 <= len(labels) <= MOST_LABELS or not all(labels):
        raise CurateError(f"Give --scheme from 2 to {MOST_LABELS} labels, as in --scheme no,yes.")
    uses = Counter(map(label_key, labels))
    for label in labels:
        if uses[label_key(label)] > 1:
            raise CurateError(f"--scheme has {quoted(label)} twice. Give each label once.")
        is_flag = fold(label) in (*FLAG_NAMES, *map(fold, FLAG_NAMES.values()))
        if is_flag or "$" in label or escape_controls(label) != label:
            why = "is the name of a flag" if is_flag else "has a character that a form cannot show"
            raise CurateError(
                f"The label {quoted(label)} {why}. Put another name in --scheme, and give "
                "--label OLD=NEW."
            )
    return labels
