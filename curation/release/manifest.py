"""What a release was made from, and what it holds. `manifest_file` reads and writes it.

A field that has its default is left out of the file.
"""

from dataclasses import dataclass, field

import pyarrow as pa

from curation.core.languages import ENGLISH, language_of
from curation.core.schema import Beyond, SplitShares
from curation.core.set_definition import SetDefinition
from curation.core.tasks.registry import scheme_key, task_by_key
from curation.core.tasks.task import Task
from curation.core.text import in_words, listed
from curation.dataset.sets.classes import classes_of
from curation.release.layout import ConfigKind, Recipe, config_schema
from curation.release.manifest_figures import (
    Audit,
    Profile,
    Quality,
    RoundNotes,
    SetCounts,
    Source,
)
from curation.sources.corpora.registry import CORPORA

FORMAT = 4
WITHHELD = "withheld"
"""What stands for the name of a user's file."""
SEARCH_KEYS = ("language", "language_creators", "annotations_creators")
"""What a corpus knows of itself, and what `[sources.NAME]` can state."""


@dataclass(frozen=True)
class Software:
    curate: str
    pyarrow: str


@dataclass(frozen=True, kw_only=True)
class RawInput:
    source: str
    file: str
    sha256: str
    pinned: bool | None
    """Whether it is upstream's own file; None for a user's table."""
    table: int | None = None
    """Its place in source.json, which has the name that is withheld here."""
    url: str | None = None


@dataclass(frozen=True)
class RecordPart:
    """Some lines of the human record, in any order. The digest is of their content-based ids."""

    lines: int
    sha256: str
    batches: list[str]


@dataclass(frozen=True)
class Inputs:
    raw: list[RawInput]
    record: dict[str, RecordPart]


@dataclass(frozen=True, kw_only=True)
class RecordedPolicy:
    """The policy, with annotators and rounds under their numbers."""

    min_votes: int
    confirm_share: float
    overturn_share: float
    min_flags: int
    exclude_annotators: list[int]
    exclude_rounds: list[str]
    hold_checks: list[str]
    count_simulated: bool
    splits: SplitShares | None
    same_annotators: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Credits:
    """What `[sources.NAME]` states, or else what the corpus says of itself."""

    title: str
    license: str | None
    license_note: str | None
    description: str | None
    credit: str | None
    citation: str | None
    labels: dict[str, str] = field(default_factory=dict)
    meta: list[str] | None = None
    pattern: list[str] | None = None
    release_defects: bool = False
    language: list[str] = field(default_factory=list)
    language_creators: list[str] = field(default_factory=list)
    annotations_creators: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class About:
    """What `[release]` states, with the text of `sections` in place of its path."""

    title: str = ""
    description: str = ""
    authors: list[str] = field(default_factory=list)
    url: str | None = None
    citation: str = ""
    date: str | None = None
    contact: str = ""
    sections: str = ""
    withhold_guidelines: bool = True


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Everything that a release is made from."""

    software: Software
    inputs: Inputs
    policy: RecordedPolicy
    chosen_with_models: list[str]
    credits: dict[str, Credits]
    about: About = About()
    set_definitions: dict[str, SetDefinition] = field(default_factory=dict)
    beyond: Beyond | None = None

    @property
    def title(self) -> str:
        """The stated title, or else one that names the sources."""
        sources = in_words(one.title for one in self.credits.values())
        return self.about.title or f"{sources}, curated"

    def checksums_of(self, source: str) -> list[str]:
        return [file.sha256 for file in self.inputs.raw if file.source == source]

    def search_words(self, source: str, key: str) -> list[str]:
        """Return a source's value for one of `SEARCH_KEYS`: the stated one, or its corpus's."""
        return listed(getattr(self.credits[source], key) or getattr(CORPORA.get(source), key, None))

    def language_of(self, source: str) -> str:
        """Return a source's language. One that states none is in English."""
        return language_of(self.search_words(source, "language")) or ENGLISH


@dataclass(frozen=True, kw_only=True)
class Contents(Provenance):
    """What a release says of its rows, before it has a version or any files."""

    recipe: Recipe
    config_kinds: dict[str, ConfigKind]
    """Every config, also one with no rows."""
    sources: dict[str, Source]
    audits: list[Audit]
    rounds: dict[str, RoundNotes] | None
    """None where the release does not record them."""
    sets: dict[str, SetCounts] = field(default_factory=dict)
    quality: dict[str, Quality] = field(default_factory=dict)
    """Of each source and set that an audit covers."""
    profile: dict[str, Profile] = field(default_factory=dict)
    part_of: str | None = None
    """The checksum of the whole release, if this is a published part of it."""
    splits: list[str] = field(default_factory=list)
    """The splits of a part that lacks some."""

    @property
    def scheme_keys(self) -> dict[str, str]:
        """The task and the labels of each source."""
        return {
            name: scheme_key(one.task, one.labels, self.credits[name].labels)
            for name, one in self.sources.items()
        }

    def task_of(self, source: str) -> Task:
        return task_by_key(self.scheme_keys[source])

    def classes_of(self, config: str) -> Task | None:
        """Return the task whose labels a config holds as class indexes, if it does."""
        if config in self.sets:
            return task_by_key(classes_of(self.set_definitions[config], self.scheme_keys).own)
        return self.task_of(config) if self.config_kinds[config] == "source" else None

    def sources_in(self, config: str) -> tuple[str, ...]:
        """Return the sources of a set, or a source itself."""
        return self.set_definitions[config].sources if config in self.sets else (config,)

    def schema_of(self, config: str) -> pa.Schema:
        return config_schema(self.recipe, config, self.classes_of(config))

    @property
    def item_configs(self) -> list[str]:
        """The configs that between them hold every imported item once, released ones first."""
        return [name for name, kind in self.config_kinds.items() if kind in ("source", "excluded")]


@dataclass(frozen=True, kw_only=True)
class Step:
    """What changed from one version to the next."""

    version: str
    since: str
    changes: dict[str, dict[str, int]] | None
    """None where they are not known."""
    policy: list[str]
    left_out: list[str] = field(default_factory=list)
    back: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Edition:
    """What depends on when and how a release was asked for."""

    version: str
    date: str | None = None
    partial: bool = False
    history: list[Step]


@dataclass(frozen=True)
class SplitSize:
    rows: int
    bytes: int
    """In memory."""


@dataclass(frozen=True)
class FileEntry:
    sha256: str
    bytes: int


@dataclass(frozen=True)
class Address:
    """Where a copy was published, and when, if the release has no date of its own."""

    repo: str
    url: str
    date: str | None = None


@dataclass(frozen=True, kw_only=True)
class Manifest(Edition, Contents):
    """All of manifest.json."""

    format: int
    configs: dict[str, dict[str, SplitSize]]
    """The splits of each config that has rows."""
    files: dict[str, FileEntry]
    published: Address | None = None
    checksum: str = ""

    @property
    def day(self) -> str | None:
        """The day that was stated for the release, on which it was made, or was published."""
        return self.about.date or self.date or (self.published.date if self.published else None)

    @property
    def url(self) -> str | None:
        """The address that was stated for the release, or that it was published at."""
        return self.about.url or (self.published.url if self.published else None)
