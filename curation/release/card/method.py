"""Sentences on how a release was labelled, which its card and its paper share."""

from collections import Counter
from collections.abc import Callable, Iterator

from curation.agreement.selection import KIND_NAMES, round_scope
from curation.core.messages import count
from curation.core.text import in_words
from curation.dataset.leaks import leak_sentence
from curation.release.manifest import Manifest
from curation.release.manifest_figures import Agreement, Alpha, SetCounts, Source, Voters
from curation.sources.corpora.registry import CORPORA

_KINDS = {
    "suspect": "{} picked for review",
    "audit": "{} sampled at random (the audit)",
    "gold": "{} with a known label (to check the annotators)",
}


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def votes_per_item(voters: Voters) -> str:
    """Describe how many votes the voted items have, as in `5` or `1 to 5, median 3`."""
    if not (spread := voters.per_item):
        return ""
    least, median, most = (f"{n:,g}" for n in (spread.least, spread.median, spread.most))
    return least if least == most else f"{least} to {most}, median {median}"


def annotators(voters: Voters) -> str:
    """Describe how many annotators gave some votes, as far as the votes say."""
    if not voters.anonymous_votes:
        return f"{voters.annotators:,}"
    return f"{voters.annotators:,} or more" if voters.annotators else "not recorded"


def how_chosen(manifest: Manifest, source: str, origin: str, *more: str) -> str:
    """Say how the items were chosen that upstream, or some rounds, had people vote on."""
    if origin == "upstream":
        return "the votes came with the source"
    if manifest.rounds is None:
        return "the release does not record it"
    if not (about := manifest.rounds.get(origin)) or source not in about.chosen:
        return "not recorded: the votes were added from a table"
    every = [about, *(manifest.rounds[name] for name in more)]
    kinds = sum((Counter(one.chosen[source]) for one in every), Counter[str]())
    most = max(one.max_votes or 0 for one in every)
    models = sorted({model for one in every for model in one.models})
    parts = [in_words(_KINDS[k].format(count(kinds[k], "item")) for k in _KINDS if k in kinds)]
    if most and "suspect" in kinds:
        parts.append(
            f"an item picked for review got a further vote, up to {most}, only "
            "while that could change it"
        )
    if models and "suspect" in kinds:
        parts.append(f"the answers of {in_words(models)} helped to pick them")
    return "; ".join(
        [parts[0] + (" in all splits together" if manifest.splits else ""), *parts[1:]]
    )


def round_alphas(found: Agreement) -> Iterator[tuple[str, Alpha]]:
    """Yield the alpha of each kind of item in each round, named for what it is a figure of."""
    for name, figures in found.rounds.items():
        if not figures.kinds and (
            figures.votes != found.before.votes or found.votes_from != "rounds"
        ):
            yield f"{name}, {round_scope([])}", figures
        yield from ((f"{name}, {KIND_NAMES[kind]}", part) for kind, part in figures.kinds.items())


def splits_in_words(manifest: Manifest) -> str:
    """Name the splits that a published part has, as in `the test split`."""
    names = manifest.splits
    return f"the {in_words(names)} split{'s' if len(names) > 1 else ''}" if names else ""


def policy_sentences(manifest: Manifest) -> list[str]:
    """Say how votes became labels."""
    policy = manifest.policy
    sentences = [
        f"With {policy.min_votes} or more votes, a label is confirmed by at least "
        f"{percent(policy.confirm_share)} of them and overturned by at least "
        f"{percent(policy.overturn_share)}; otherwise the item is left out as ambiguous.",
        f"An item is also left out when {policy.min_flags} or more annotators, and over half "
        "of those who could, flag it as broken or as having no implicature.",
    ]
    with_broken = (name for name, one in manifest.sources.items() if "broken" in one.statuses)
    for label in {manifest.task_of(name).scheme.unusable for name in with_broken} - {None}:
        sentences.append(f"An item whose label comes out as “{label}” also counts as broken.")
    if policy.hold_checks:
        sentences.append(f"These checks also hold an item out: {in_words(policy.hold_checks)}.")
    if same := policy.same_annotators:
        sentences.append(f"The votes of {count(len(same), 'annotator')} came under several names.")
    left_out = [
        count(len(some), noun)
        for noun, some in (
            ("annotator", policy.exclude_annotators),
            ("round", policy.exclude_rounds),
        )
        if some
    ]
    if left_out:
        sentences.append(f"The votes of {in_words(left_out)} are not counted.")
    if policy.splits:
        sentences.append(
            f"New splits were drawn at random (seed {policy.splits.seed}), keeping related "
            "and identical items together."
        )
    return sentences


def unread_sentences(manifest: Manifest, title: Callable[[str], str]) -> Iterator[str]:
    """Say which items were settled by a rule or with their pattern, and not one by one."""
    for name, source in manifest.sources.items():
        if source.known_defects:
            yield (
                f"Rules hold out {count(source.known_defects, 'item')} of {title(name)} for a "
                "known defect of that corpus."
            )
        if manifest.credits[name].release_defects and name in CORPORA and CORPORA[name].defects:
            yield f"The items of {title(name)} that have a known defect are released, as published."
        done = {
            "chose the label of": source.statuses.get("by_pattern", 0),
            "excluded": source.excluded_by_pattern,
        }
        if parts := [f"{verb} {count(number, 'item')}" for verb, number in done.items() if number]:
            yield (
                f"In {title(name)}, an adjudicator {in_words(parts)} by deciding whole patterns "
                "(the items made by one rule) from samples, without reading each item."
            )


def leak_sentences(manifest: Manifest, title: Callable[[str], str]) -> Iterator[str]:
    """Say how many test items of each source and set a model could have seen in training."""
    named: dict[str, Source | SetCounts] = {title(n): one for n, one in manifest.sources.items()}
    named |= {f"the set {name}": one for name, one in manifest.sets.items()}
    for name, one in named.items():
        if one.seen_in_training:
            yield leak_sentence(name, one.seen_in_training, one.test_items)
