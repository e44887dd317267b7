"""Replay real votes through adaptive rounds, beside three fixed votes and cleanlab's ActiveLab.

Each corpus's items are added without their votes, which are then given out in their own order, as
the round asks for them. Name corpora to run only those. `--plot FILE` draws the comparison.
"""

import argparse
import logging
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_active_learning_scores, get_label_quality_multiannotator
from ranking import word_features
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import curation

from measure import DATA, verdict

TEXT = ["context", "question", "utterance"]
MOST = 3
BUDGETS = (0.05, 0.1, 0.2, 0.4)
"""In votes for each item."""
STEPS = 20
SAMPLE = 3000
"""ActiveLab takes minutes for one budget on all of Circa, so both tools get a random sample."""


def load(name, real, first_as_label):
    """Return a corpus's distinct items that have enough votes, each with its list of `votes`."""
    items = curation.export("items", source=name, workspace=real).drop_duplicates("text_hash")
    votes = curation.export("judgments", source=name, workspace=real).dropna(subset="label")
    if name == "de_marneffe":  # It has only counts, so there is no order to keep.
        votes = votes.sample(frac=1, random_state=0)
    items = items.assign(votes=items["id"].map(votes.groupby("item_id")["label"].apply(list)))
    items = items.dropna(subset="votes")
    if first_as_label:
        items = items.assign(label=items["votes"].str[0], votes=items["votes"].str[1:])
    items = items[items["label"].notna() & (items["votes"].str.len() >= MOST)]
    return items[[*TEXT, "label", "votes"]].fillna("").reset_index(drop=True)


def workspace_of(items, folder):
    curation.add_items(
        items.drop(columns="votes").reset_index(names="id"), "trial", workspace=folder
    )
    (folder / "curation.toml").write_text("count_simulated = true")
    return folder


def replay(items, start, folder, **options):
    """Run a round to its end, and return its items' outcomes and the number of votes."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(start, folder)
    choice = {"budget": len(items), "statuses": ["unreviewed"], "for_": "wrong_label"}
    curation.new_round("r", audit=0, gold=0, workspace=folder, **choice, **options)
    votes, given = (
        dict(zip(map(tuple, items[TEXT].to_numpy()), items["votes"], strict=True)),
        Counter(),
    )
    while len(batch := curation.write_batch("r", folder / "batch.csv", workspace=folder)):
        rows = []
        for key, *text in batch[["key", *TEXT]].to_numpy():
            rows.append((key, f"replayed-{given[key]}", votes[tuple(text)][given[key]]))
            given[key] += 1
        pd.DataFrame(rows, columns=["key", "annotator", "label"]).to_csv(
            folder / "back.csv", index=False
        )
        curation.pull_round("r", from_=folder / "back.csv", simulated=True, workspace=folder)
    outcomes = curation.export("items", workspace=folder).set_index("id")
    return outcomes.loc[[f"trial:{n}" for n in items.index]].reset_index(drop=True), given.total()


def active_lab(items, budget, probabilities, classes):
    """Return the labels that ActiveLab's votes give: by curate's rule, and by its own consensus."""
    table = np.full((len(items), 1 + MOST), np.nan)
    table[:, 0] = labels = items["label"].map(classes.index).to_numpy()
    real = np.array([[classes.index(vote) for vote in votes[:MOST]] for votes in items["votes"]])
    given = np.zeros(len(items), int)

    def filled():
        return pd.DataFrame(table).dropna(axis=1, how="all")

    for part in np.array_split(np.arange(budget), STEPS):
        if given.any():
            scores = get_active_learning_scores(filled(), probabilities)[0]
        else:  # With one annotator, it has only the model's confidence in the label.
            scores = probabilities[np.arange(len(items)), labels]
        at = np.argsort(np.where(given < MOST, scores, np.inf), kind="stable")[: len(part)]
        table[at, 1 + given[at]] = real[at, given[at]]
        given[at] += 1
    is_unanimous = (given == MOST) & (real == real[:, :1]).all(axis=1)
    found = get_label_quality_multiannotator(
        filled(), probabilities, return_annotator_stats=False, verbose=False
    )
    consensus = found["label_quality"]["consensus_label"].to_numpy(int)
    return [np.array(classes)[at] for at in (np.where(is_unanimous, real[:, 0], labels), consensus)]


def changes(items, labels):
    """Count the changed labels that most of all the item's votes support, and the others."""
    changed = [
        2 * votes.count(new) > len(votes)
        for old, new, votes in zip(items["label"], labels, items["votes"], strict=True)
        if new != old and isinstance(new, str)
    ]
    return sum(changed), len(changed) - sum(changed)


def against_fixed(name, items, start, folder):
    fixed, all_votes = replay(items, start, folder, votes=MOST)
    adaptive, votes = replay(items, start, folder, adaptive=True, max_votes=MOST)
    ours, theirs = (
        one["released_label"][one["status"] == "relabelled"] for one in (adaptive, fixed)
    )
    assert ours.equals(theirs)
    passed = adaptive["status"][fixed["status"] == "ambiguous"]
    detail = (
        f"{votes:,} of {all_votes:,}; the same {len(ours):,} relabels; "
        f"{(passed == 'unreviewed').sum():,} of {len(passed):,} ambiguous items passed over"
    )
    verdict(f"{name}: share of the votes", votes / all_votes, at_most=0.5, detail=detail)


def against_active_lab(name, items, start, folder):
    """Give both tools the same model's probabilities, and yield what each budget corrects."""
    classes, model = sorted({*items["label"]}), LogisticRegression(max_iter=1000)
    probabilities = cross_val_predict(
        model, word_features(items), items["label"], method="predict_proba"
    )
    answers = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in classes])
    curation.add_predictions(
        answers.reset_index(names="id"), model="words", source="trial", workspace=start
    )
    for budget in (round(share * len(items)) for share in BUDGETS):
        ours = replay(items, start, folder, adaptive=True, max_votes=MOST, vote_budget=budget)[0]
        found = [
            changes(items, labels)
            for labels in (
                ours["released_label"],
                *active_lab(items, budget, probabilities, classes),
            )
        ]
        tools = ("curate", "ActiveLab, by curate's rule", "ActiveLab, by its own consensus")
        print(
            f"{name}, {budget:,} votes; right and wrong changes: "
            f"{dict(zip(tools, found, strict=True))}"
        )
        yield from ((name, budget, tool, *pair) for tool, pair in zip(tools, found, strict=True))


def draw(rows, path):
    from matplotlib.figure import Figure

    table = pd.DataFrame(rows, columns=["corpus", "votes", "tool", "right", "wrong"])
    corpora = table.groupby("corpus", sort=False)
    figure = Figure((3.6 * len(corpora), 5), layout="constrained")
    for (name, own), column in zip(
        corpora, figure.subplots(2, len(corpora), squeeze=False).T, strict=True
    ):
        for axes, kind in zip(column, ("right", "wrong"), strict=True):
            for tool, line in own.groupby("tool", sort=False):
                axes.plot(line["votes"], line[kind], marker="o", label=tool)
            axes.set(xlabel="Votes", ylabel=f"Labels changed {kind}ly")
        column[0].set_title(name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["george_mamidi", "de_marneffe", "circa"])
    parser.add_argument("--plot")
    arguments, rows = parser.parse_args(), []
    logging.disable(logging.WARNING)
    for name in arguments.corpora:
        with TemporaryDirectory() as scratch:
            real, folder = Path(scratch, "real"), Path(scratch, "round")
            curation.import_sources(name, from_=DATA / "raw", workspace=real)
            # Where a label is its votes' majority, none is wrong, so a first vote stands in too.
            for first_as_label in (False, True)[: 1 + (name != "george_mamidi")]:
                title = name + ", first vote as label" * first_as_label
                items = load(name, real, first_as_label)
                against_fixed(title, items, workspace_of(items, Path(scratch, title)), folder)
            if len(items) > SAMPLE:
                items = items.sample(SAMPLE, random_state=0, ignore_index=True)
            start = workspace_of(items, Path(scratch, "sample"))
            rows += against_active_lab(title, items, start, folder)
    if arguments.plot:
        draw(rows, arguments.plot)
