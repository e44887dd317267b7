"""manifest.json: what a release was made from, and what it holds."""

import re
from dataclasses import fields
from hashlib import sha256
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa

from curation.core.digests import digest_of_sorted
from curation.core.errors import CurateError, require_format
from curation.core.schema import Policy
from curation.core.text import annotator_key, listed
from curation.dataset.state import State
from curation.release.about import SEARCH_KEYS, date_of, stated_about
from curation.release.contents import Pseudonyms, license_of
from curation.release.privacy import people_of
from curation.sources.corpora.registry import CORPORA
from curation.version import __version__
from curation.workspace.judgments import Judgments

FORMAT = 3
"""Format 2 adds `recipe`, and a source's own `labels`. Format 3 adds `about` and `published`."""
_NAME = re.compile(r"\w[\w.-]*")
Manifest = dict[str, Any]
MADE_FROM = ("inputs", "policy", "chosen_with_models", "credits", "about")
"""The parts of `provenance` that call for a new release when they change."""
_EDITION = ("version", "date", "partial", "history")


def edition_of(manifest: Manifest) -> Manifest:
    """Return the part of a manifest that depends on when and how the release was asked for."""
    return {key: manifest[key] for key in _EDITION if key in manifest}


def _lines(lines: pd.DataFrame | Judgments) -> dict[str, Any]:
    """Identify some lines of the record, in any order, by a digest of their content-based ids."""
    if isinstance(lines, Judgments):
        digest, batches = lines.digest, lines.distinct("batch")
    else:
        digest, batches = digest_of_sorted(lines["id"], "\n"), lines["batch"].unique().tolist()
    return {"lines": len(lines), "sha256": digest, "batches": sorted(batches)}


def _raw_files(state: State) -> list[dict[str, Any]]:
    files, people = [], people_of(state)
    for source in state.sources:
        corpus = CORPORA.get(source.name)
        pins = {pin.name: pin for pin in corpus.pins} if corpus else {}
        for name, checksum in sorted(source.checksums.items()):
            pinned = name in pins and pins[name].sha256 == checksum
            entry = {"source": source.name, "file": name, "sha256": checksum, "pinned": pinned}
            entry |= {} if pins else {"pinned": None}  # A user's own table has no pin.
            if not pinned and people.are_in(name):
                entry |= {"file": "withheld"} | (
                    {} if corpus else {"table": source.tables.index(name)}
                )
            files.append(entry | ({"url": pins[name].url} if pinned else {}))
    return files


def _credits(state: State, source: str) -> dict[str, Any]:
    corpus, notes = CORPORA.get(source), state.settings.sources.get(source)
    about = {
        key: getattr(notes, key, None) or getattr(corpus, key, None)
        for key in ("description", "credit", "citation")
    }
    return {
        "title": (notes and notes.title) or (corpus.title if corpus else source),
        "license": license_of(state, source),
        "license_note": (corpus and corpus.license_note) or None,
        **about,
        **({"labels": notes.labels} if notes and notes.labels else {}),
        **({"meta": notes.meta} if notes and notes.meta is not None else {}),
        **{key: words for key in SEARCH_KEYS if (words := listed(getattr(notes, key, None)))},
    }


def provenance(state: State, names: Pseudonyms) -> Manifest:
    """Return the part of a manifest that lists everything a release is made from."""
    settings, stored = state.settings, state.record
    policy = {key.name: getattr(settings, key.name) for key in fields(Policy)}
    people = set(map(names.annotator, settings.exclude_annotators))
    rounds = set(map(names.rounds.get, settings.exclude_rounds))
    policy["exclude_annotators"] = sorted(filter(None, people))
    policy["exclude_rounds"] = sorted(filter(None, rounds))
    groups = (
        {names.names.get(annotator_key(name)) for name in group}
        for group in policy.pop("same_annotators")
    )
    if same := sorted(
        numbers for group in groups if len(numbers := sorted(filter(None, group))) > 1
    ):
        policy["same_annotators"] = same
    # A round bears on a release only once it has votes.
    voted = stored.rounds[stored.rounds["name"].isin(list(names.rounds))]
    made_from = {
        "software": {"curate": __version__, "pyarrow": pa.__version__},
        "inputs": {
            "raw": _raw_files(state),
            "record": {
                "judgments": _lines(stored.judgments),
                "decisions": _lines(stored.decisions),
                "retractions": _lines(stored.retractions),
                "splits": _lines(stored.splits),
                "rounds": _lines(voted),
            },
        },
        "policy": policy,
        "chosen_with_models": sorted({model for models in voted["models"] for model in models}),
        "credits": {source: _credits(state, source) for source in state.spans},
        **({"about": about} if (about := stated_about(state)) else {}),
    }
    plain: Manifest = orjson.loads(orjson.dumps(made_from))
    return plain


def file_entry(data: bytes) -> dict[str, Any]:
    return {"sha256": sha256(data).hexdigest(), "bytes": len(data)}


def unpublished(manifest: Manifest) -> Manifest:
    """Return a manifest as it was before `publish` wrote an address into some of the files."""
    before = {key: value for key, value in manifest.items() if key != "published"}
    return before | {"files": manifest["files"] | manifest.get("published", {}).get("files", {})}


def manifest_bytes(manifest: Manifest) -> bytes:
    """Return manifest.json, with a `checksum` of the rest that publishing does not change."""
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    sealed = rest | {"checksum": sha256(orjson.dumps(unpublished(rest))).hexdigest()}
    return orjson.dumps(sealed, option=orjson.OPT_INDENT_2) + b"\n"


def parse_manifest(data: bytes, where: str) -> Manifest:
    """Read manifest.json, and raise if its checksum is wrong or a name in it is unsafe."""
    try:
        manifest: Manifest = orjson.loads(data)
        require_format(manifest, FORMAT, where)
        # These become parts of paths, and a release may be anyone's.
        names = [part for path in manifest["files"] for part in path.split("/")]
        names += [manifest["version"], *manifest["sources"], *manifest["configs"]]
        if published := manifest.get("published"):  # The checksum leaves this part out.
            names += [*published["repo"].split("/"), published["url"].rpartition("/")[2]]
            names += [published["date"] if not date_of(unpublished(manifest)) else "stated"]
        if manifest_bytes(manifest) == data and all(map(_NAME.fullmatch, names)):
            return manifest
    except (orjson.JSONDecodeError, AttributeError, KeyError, TypeError):
        pass
    raise CurateError(f"{where} was changed or damaged. Restore it from a copy of the release.")
