"""What a task and a label scheme are. Other code asks these, and never tests for a name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from curation.core.tasks.prompts import Template, lettered_options
from curation.core.text import clean, fold

FLAG_NAMES = {"no_implicature": "No implicature", "broken": "Broken item"}
"""The flags that an annotator can set in any task, as a form shows them."""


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

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {text: one.name for one in self.entries for text in (one.name, *one.spellings)}

    def labels_for(self, options: Sequence[str] | None) -> tuple[str, ...]:
        """Return the labels that an item with these options, or with none, can have."""
        return self.labels[: len(options or ()) or None]

    def labels_to_ask(self, used: Collection[str]) -> tuple[str, ...]:
        """Return what a model chooses among. Beyond no and yes, that is only the `used` labels."""
        if not self.polarity:
            return self.labels
        return tuple(label for label in self.labels if label in used or label in self.polarity)

    def read(self, cell: str, options: Sequence[str] | None = None) -> str | None:
        """Return the label that a cell names. An option is named by its letter or its text."""
        labels, options, wanted = self.labels_for(options), options or (), clean(cell).casefold()
        name = None if "?" in cell else self._by_spelling.get(fold(cell))  # "yes?" is a doubt.
        pairs = zip(labels, options, strict=False)
        by_text = {label for label, text in pairs if text.casefold() == wanted}
        if name not in labels:
            return by_text.pop() if len(by_text) == 1 else None
        # "A" is unclear where it is also the second option's text. A plain "a" is the label.
        return name if by_text <= {name} or (cell.strip() == name and name not in options) else None


@dataclass(frozen=True, kw_only=True)
class Task:
    """The shape of an item: its text, how a person sees it, and how it is put to a model."""

    name: str
    fields: Mapping[str, str]
    """The text columns that it has, in the order of its form, each with its heading there."""
    counterpart: str
    """The field that the utterance is judged against. An item needs both."""
    scheme: Scheme

    question: str
    """What an annotator is asked. The examples below are invented, so they give no item away."""
    advice: str
    direct_example: str
    """What an item with no implicature looks like."""

    templates: tuple[Template, ...]
    harness_prompt: str
    """The Jinja template of a release's task for lm-evaluation-harness."""
    as_hypothesis: Callable[[str], str] = str
    """Turn the counterpart into a hypothesis, for an NLI model whose premise is the utterance."""
    exchange_pair: Callable[[str, str], tuple[str, str]] | None = None
    """Make a second premise and hypothesis, from the counterpart and the utterance together."""
    partial_input: str
    """The field that should not give the label away when it is seen alone."""

    articles_matter: bool = False
    """Whether two items that differ only in an article can mean different things."""
    situation_matters: bool = True
    """Whether two items that differ only in a one-line context can."""

    @property
    def has_options(self) -> bool:
        return "options" in self.fields

    @property
    def required_fields(self) -> list[str]:
        return [name for name in self.fields if name in ("utterance", self.counterpart)]

    def form_text(self, item: Mapping[str, Any]) -> dict[str, str]:
        """Return the text that an annotator sees of an item, with "" for a part that it lacks."""
        parts = {**item, "options": lettered_options(item["options"])}
        return {name: parts[name] or "" for name in self.fields}

    def guidelines(self) -> list[str]:
        """Return what annotators are told, as paragraphs."""
        described = [one for one in self.scheme.entries if one.description]
        return [
            f"{self.question} {self.advice}",
            *(f"{one.title} ({one.name}): {one.description}" for one in described),
            "No implicature: the meaning is said outright, so nothing is implied. "
            + self.direct_example,
            "Broken item: the text is cut off or garbled, or cannot be judged at all.",
            "With either flag you need not choose a label. Add a note if something is worth "
            "knowing.",
            "Work alone, and go by your first careful reading. Do not look at anyone else's "
            "answers.",
        ]
