"""The keys of a card that the Hub searches by."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

from curation.core.tasks.registry import TASKS
from curation.release.layout import LICENSE
from curation.release.manifest import SEARCH_KEYS, Manifest
from curation.sources.corpora.registry import CORPORA

_NOT_A_LICENCE = ("", "none", "none stated", "unknown", "n/a", "tbd")
_HUB_LICENCES = re.compile(
    r"apache-2\.0|mit|unlicense|wtfpl|isc|zlib|pddl|odbl|odc-by|c-uda|lgpl-lr|etalab-2\.0|openrail"
    r"|cc0-1\.0|cc-by-(2\.[05]|[34]\.0)|cc-by-sa-[34]\.0|cc-by-nc(-sa)?-[234]\.0|cc-by-nd-4\.0"
    r"|cc-by-nc-nd-[34]\.0|gpl-[23]\.0|agpl-3\.0|lgpl-(2\.1|3\.0)|bsd-[23]-clause|mpl-2\.0"
    r"|cdla-sharing-1\.0|cdla-permissive-[12]\.0|afl-3\.0|artistic-2\.0|epl-[12]\.0|eupl-1\.[12]"
)
"""The Hub rejects a card whose licence is not on its list."""
_HUB_SPELLINGS = {"cc0": "cc0-1.0", "odbl-1.0": "odbl", "odc-by-1.0": "odc-by", "pddl-1.0": "pddl"}
_LICENCE_WORDS = {
    r"-(only|or-later|licen[cs]es?|version|international|universal|unported)\b": "",
    r"^(https?-)?creative-?commons(\.org)?": "cc",
    r"attribution": "by",
    r"share-?alike": "sa",
    r"non-?commercial": "nc",
    r"no-?deriv\w*": "nd",
    r"gpl-?v(\d)$": r"gpl-\1.0",
}
_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")


def is_licence(stated: str | None) -> bool:
    return (stated or "").strip().lower() not in _NOT_A_LICENCE


def _licence_id(stated: str) -> str:
    name = re.sub(r"[^a-z0-9.]+", "-", stated.lower()).strip("-.")
    for words, short in _LICENCE_WORDS.items():
        name = re.sub(words, short, name)
    return _HUB_SPELLINGS.get(name, name)


def _licence_keys(stated: Iterable[str | None]) -> dict[str, str]:
    names = {_licence_id(one) if one and is_licence(one) else "unknown" for one in stated}
    name = names.pop() if len(names) == 1 else "per-source"
    if name == "unknown" or _HUB_LICENCES.fullmatch(name):
        return {"license": name}
    short = name if 0 < len(name) <= 50 else "custom"
    return {"license": "other", "license_name": short, "license_link": LICENSE}


def _size_category(rows: int) -> str:
    above = sum(rows >= 1000 * 10**power for power in range(len(_SIZES) - 1))
    return f"{_SIZES[above - 1]}<n<{_SIZES[above]}" if above else "n<1K"


def hub_metadata(manifest: Manifest) -> dict[str, Any]:
    """Return the keys of a card that the Hub searches by. What is not known is left out."""
    sources = manifest.sources
    words = {key: [manifest.search_words(name, key) for name in sources] for key in SEARCH_KEYS}
    tags, writers, labellers = ([*dict.fromkeys(chain(*lists))] for lists in words.values())
    codes = [*dict.fromkeys(tag.partition("-")[0].lower() for tag in tags)]
    is_one_language = len(codes) == 1 and all(words["language"])
    tasks = {source.task for source in sources.values()}
    configs = sources if manifest.item_configs else manifest.sets
    released = sum(
        size.rows for name in configs for size in manifest.configs.get(name, {}).values()
    )
    keys = {
        "pretty_name": manifest.title,
        **_licence_keys(about.license for about in manifest.credits.values()),
        "language": codes,
        "language_details": ", ".join(tags) if any("-" in tag for tag in tags) else None,
        "multilinguality": (["multilingual"] if len(codes) > 1 else [])
        + (["monolingual"] if is_one_language else []),
        "size_categories": [_size_category(released)],
        "language_creators": writers,
        "annotations_creators": labellers,
        "source_datasets": ["extended"] if any(name in CORPORA for name in sources) else [],
        "task_categories": sorted({TASKS[task].hub_category for task in tasks}),
        "tags": ["implicature", "pragmatics"],
    }
    return {key: value for key, value in keys.items() if value}
