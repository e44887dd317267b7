"""Random histories, against a plain model of who said what about which text.

After each command, the tool's counts are the model's, or it asked and changed nothing.
"""

import dataclasses
import json
import os
import random
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pytest

import curation
from curation import CurateError

from round_support import fill_workbook, round_items
from support import snapshot, write_csv

PEOPLE = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus"]
IDS = range(1, 5)
LABELS = ("no", "yes")


@dataclass
class Said:
    """A vote or a decision, as the model knows it."""

    file: str | None
    who: str | None
    id: int
    text: str
    label: str


@dataclass
class History:
    folder: object
    rng: random.Random
    texts: dict = field(default_factory=lambda: {n: f"Text {n}." for n in IDS})
    votes: list = field(default_factory=list)
    decisions: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)
    ways: dict = field(default_factory=dict)
    """How each table comes in, where not by `add votes`, with its round's name and keys."""
    decision_files: list = field(default_factory=list)
    carried: set = field(default_factory=set)
    done: Counter = field(default_factory=Counter)

    @property
    def space(self):
        return self.folder / "space"

    def attempt(self, function, *arguments, **options):
        """Return whether the command went through. If it asked, it must have changed nothing."""
        before = snapshot(self.space)
        try:
            function(*arguments, workspace=self.space, **options)
        except CurateError as error:
            assert re.search("--new-table|--replace|--version-of", str(error)), error  # noqa: PT017
            assert snapshot(self.space) == before
            return False
        return True

    def send(self, name, rows, **options):
        if name in self.ways:
            return self.pull(name, rows, **options)
        lines = [
            ("id", "annotator", "label"),
            *((one.id, one.who or "", one.label) for one in rows),
        ]
        return self.attempt(curation.add_votes, write_csv(self.folder / name, lines), **options)

    def pull(self, name, rows, replace=False, **options):
        """Return a round's votes as a batch's results, a workbook or a Label Studio export."""
        way, round_name, keys = self.ways[name]
        path = self.folder / name
        if way == "batch":
            write_csv(
                path, [("key", "annotator", "label"), *((keys[v.id], v.who, v.label) for v in rows)]
            )
        elif way == "workbook":
            shutil.copy(next((self.space / "reports" / round_name).glob("*.xlsx")), path)
            given = {keys[one.id]: one.label for one in rows}
            fill_workbook(path, lambda row: {"label": given.get(row["key"])})
        else:
            path.write_text(json.dumps(as_export(rows, keys, self.stamp)))
        if replace and way != "studio":
            options["version_of"] = name
        return self.attempt(curation.pull_round, round_name, from_=path, **options)

    def stamp(self, vote=None):
        """Return when a vote was first sent, or the time now."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return (
            now if vote is None else vars(vote).setdefault("stamps", {}).setdefault(vote.label, now)
        )

    def run_a_round(self):
        rng, round_name = self.rng, rng_name(self.rng)
        way, ids = rng.choice(["batch", "workbook", "studio"]), rng.sample(IDS, 3)
        name = round_name + {"batch": ".csv", "workbook": ".xlsx", "studio": ".json"}[way]
        named = [f"m:{n}" for n in ids]
        curation.new_round(round_name, ids=named, audit=0, gold=0, workspace=self.space)
        keys = dict(zip(ids, round_items(self.space, round_name)["key"][named], strict=True))
        people = [f"{rng_name(rng)}@example.org" for _ in range(1 if way == "workbook" else 2)]
        if way == "workbook":
            curation.write_sheets(round_name, people, workspace=self.space)
        self.ways[name] = way, round_name, keys
        rows = [
            Said(name, who, n, self.texts[n], rng.choice(LABELS)) for n in ids for who in people
        ]
        if rng.random() < 0.3:  # The text changes while the work is out.
            self.reword()
        assert self.send(name, rows)
        self.tables[name] = rows
        self.votes += rows
        return True

    def carry_over(self):
        stale = [one for one in (*self.votes, *self.decisions) if one.text != self.texts[one.id]]
        if not stale:
            return False
        curation.decide(
            f"m:{(n := self.rng.choice(stale).id)}", carry_over=True, workspace=self.space
        )
        for one in stale:
            one.text = self.texts[n] if one.id == n else one.text
        self.carried.add(n)
        return True

    def decide_by_table(self):
        rows = [
            Said(None, rng_name(self.rng), n, self.texts[n], self.rng.choice(LABELS))
            for n in self.rng.sample(IDS, 2)
        ]
        table = [("id", "label", "by"), *((one.id, one.label, one.who) for one in rows)]
        self.decision_files.append(
            path := write_csv(self.folder / f"{rng_name(self.rng)}.csv", table)
        )
        assert self.attempt(curation.decide, from_=path) or self.attempt(
            curation.decide, from_=path, new_table=True
        )
        self.decisions += rows
        return True

    def decide_again(self):
        """An old table of decisions comes again, under its own name or another."""
        for path in self.decision_files[:1]:
            name = self.rng.choice([path.name, f"{rng_name(self.rng)}.csv"])
            (copy := self.folder / "again" / name).parent.mkdir(exist_ok=True)
            return self.attempt(curation.decide, from_=shutil.copy(path, copy))
        return False

    def write_items(self):
        rows = [("id", "question", "answer"), *((n, "So?", text) for n, text in self.texts.items())]
        curation.add_items(write_csv(self.folder / "items.csv", rows), "m", workspace=self.space)

    def some_table(self):
        return self.rng.choice(sorted(self.tables))

    def add(self):
        name, rng = f"t{rng_name(self.rng)}.csv", self.rng
        people = rng.sample(PEOPLE, 2) if rng.random() < 0.8 else [None, None]
        rows = [
            Said(name, who, n, self.texts[n], rng.choice(LABELS))
            for n in rng.sample(IDS, 3)
            for who in people
        ]
        if not self.send(name, rows):
            assert self.send(name, rows, new_table=True)
        elif any(content(rows) == content(old) for old in self.tables.values()):
            return False  # It is a copy, as the tool has said.
        self.tables[name] = rows
        self.votes += rows
        return True

    def add_again(self):
        name = self.some_table()
        return self.send(name, self.rng.sample(self.tables[name], len(self.tables[name])))

    def rename(self):
        old, name = self.some_table(), f"copy{rng_name(self.rng)}"
        name += Path(old).suffix
        if old in self.ways:
            self.ways[name] = self.ways[old]
        if self.rng.random() < 0.5:
            return self.send(name, self.tables[old])
        if self.send(name, self.tables[old], version_of=old):
            self.tables[name] = self.tables.pop(old)
            return True
        return False

    def revise(self, change, **options):
        """Send a table again, with one row changed or dropped."""
        name = self.some_table()
        rows = self.tables[name]
        old = self.rng.choice(rows)
        new = change(dataclasses.replace(old), rows)
        revised = [one for one in (new if row is old else row for row in rows) if one]
        # A round's key names the text that was seen, where an id does not.
        is_doubtful = new and old.text != self.texts[old.id] and name not in self.ways
        if len(revised) < 2 or is_doubtful:
            return False
        if new and new.who != old.who and self.ways.get(name, ["batch"])[0] != "batch":
            return False  # A workbook and an account have one owner.
        if not self.send(name, revised, **options):
            return False
        self.tables[name] = revised
        self.votes = [one for one in self.votes if one is not old] + [new] * bool(new)
        return True

    def correct_a_label(self):
        def change(vote, _):
            vote.label = LABELS[vote.label == "no"]
            return vote

        return self.revise(change, replace=True)

    def correct_a_name(self):
        def change(vote, rows):
            free = [who for who in PEOPLE if who not in {one.who for one in rows}]
            vote.who = vote.who and free and self.rng.choice(free)
            return vote if vote.who else None

        return self.revise(change, replace=True)

    def drop_a_row(self):
        return self.revise(lambda *_: None, replace=True)

    def reword(self):
        self.texts[self.rng.choice(IDS)] = f"Text {rng_name(self.rng)}."
        self.write_items()
        return True

    def decide(self):
        n, label, by = self.rng.choice(IDS), self.rng.choice(LABELS), rng_name(self.rng)
        curation.decide(f"m:{n}", label, by=by, workspace=self.space)
        self.decisions.append(Said(None, by, n, self.texts[n], label))
        return True

    def undo(self):
        if not (standing := self.standing()):
            return False
        if (last := self.rng.choice(list(standing.values()))).id in self.carried:
            return False  # That could take back the carry-over, which has its own test.
        curation.decide(f"m:{last.id}", undo=True, workspace=self.space)
        self.decisions.remove(last)
        return True

    def merge(self):
        """Another copy adds a new person's table, and the records are joined as by git."""
        other = shutil.copytree(self.space, self.folder / rng_name(self.rng))
        name, who = f"t{rng_name(self.rng)}.csv", rng_name(self.rng)
        rows = [Said(name, who, n, self.texts[n], self.rng.choice(LABELS)) for n in IDS]
        table = [("id", "annotator", "label"), *((one.id, who, one.label) for one in rows)]
        curation.add_votes(write_csv(self.folder / name, table), new_table=True, workspace=other)
        self.decide()
        for path in (other / "data/annotations").rglob("*.jsonl"):
            (ours := self.space / path.relative_to(other)).parent.mkdir(exist_ok=True)
            ours.write_bytes((ours.read_bytes() if ours.exists() else b"") + path.read_bytes())
        self.tables[name] = rows
        self.votes += rows
        return True

    def standing(self):
        return {one.id: one for one in self.decisions if one.text == self.texts[one.id]}

    def check(self):
        current = [one for one in self.votes if one.text == self.texts[one.id]]
        latest = {(one.id, one.who or id(one)): one for one in current}
        found = curation.export("judgments", workspace=self.space).query("counted")
        rows = (
            found[["item_id", "annotator", "label"]].fillna("").itertuples(index=False, name=None)
        )
        assert Counter(rows) == Counter(
            (f"m:{v.id}", v.who or "", v.label) for v in latest.values()
        )
        decided = curation.export("decisions", workspace=self.space).query(
            "stands and verdict != 'carry_over'"
        )
        expected = {f"m:{n}": one.label for n, one in self.standing().items()}
        assert dict(zip(decided["item_id"], decided["verdict"], strict=True)) == expected


def as_export(rows, keys, stamp):
    def annotation(vote):
        result = [{"from_name": "label", "type": "choices", "value": {"choices": [vote.label]}}]
        number = int.from_bytes(f"{vote.id}{vote.who}".encode()[:5])
        times = {"created_at": "2020-01-02T00:00:00.000000Z", "updated_at": stamp(vote)}
        return {
            "id": number,
            "completed_by": {"id": 1, "email": vote.who},
            "result": result,
        } | times

    return [
        {
            "id": n,
            "project": 1,
            "data": {"item_key": key},
            "created_at": "2020-01-01T00:00:00.000000Z",
        }
        | {"annotations": [annotation(one) for one in rows if one.id == n], "updated_at": stamp()}
        for n, key in keys.items()
    ]


def rng_name(rng):
    return "".join(rng.choices("abcdefghijklmnop", k=7))


def content(rows):
    return Counter((one.who, one.id, one.text, one.label) for one in rows)


STEPS = [
    *("add", "add", "add_again", "rename", "correct_a_label", "correct_a_name", "drop_a_row"),
    *("reword", "decide", "undo", "merge", "run_a_round", "run_a_round", "carry_over"),
    *("decide_by_table", "decide_again"),
]
SEEDS = sorted({*range(int(os.environ.get("HISTORIES", "3"))), 185, 187})


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_counts_are_the_models_or_it_asks(tmp_path, seed):
    history = History(tmp_path, random.Random(seed))
    history.write_items()
    steps = ["add", *history.rng.sample(STEPS * 2, 24)]
    for number, step in enumerate(steps):
        history.done[step] += getattr(history, step)()
        try:
            history.check()
        except AssertionError as error:
            raise AssertionError(f"after {steps[: number + 1]}") from error
    assert history.done.total() > len(steps) / 3
