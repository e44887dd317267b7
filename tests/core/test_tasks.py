"""A task is one module and one registry line, and its labels may be another task's too."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from curation.core.tasks.registry import TASKS

from support import ROOT, write_csv

BELIEF = """
from dataclasses import replace

from curation.core.tasks import nli
from curation.core.tasks.scheme import Label, Scheme

LABELS = tuple(Label(name, name) for name in ("yes", "unsure", "no"))
TASK = replace(nli.TASK, name="belief", scheme=Scheme(LABELS))
"""
STUDY = """
import json, curation
curation.add_items("beliefs.csv", "beliefs", task="belief")
curation.add_votes("votes.csv", simulated=True)
curation.add_predictions("answers.csv", model="simulated")
curation.new_round("next", budget=2, audit=0, gold=0)
curation.write_sheets("next")
made = curation.make_release()
curation.verify(made.version, rebuild=True)
rows = curation.load(made.version, "beliefs")[["id", "label", "status", "vote_shares"]]
scores = curation.score(made.version, "answers.csv", model="simulated")
print(json.dumps([rows.to_numpy().tolist(), scores["original"][0], scores["cleaned"][0]]))
"""


@pytest.mark.slow
def test_a_new_task_that_shares_labels_goes_from_a_table_to_a_score(space, tmp_path):
    tasks = shutil.copytree(ROOT / "curation", tmp_path / "site/curation") / "core/tasks"
    (tasks / "belief.py").write_text(BELIEF)
    registry = (tasks / "registry.py").read_text().replace("import choice", "import belief, choice")
    (tasks / "registry.py").write_text(registry.replace("nli, choice", "nli, choice, belief"))
    (space / "curation.toml").write_text("count_simulated = true")
    items = [("b1", "It may rain.", "It will.", "yes"), ("b2", "I doubt it.", "It is so.", "no")]
    write_csv(space / "beliefs.csv", [("id", "premise", "hypothesis", "label"), *items])
    votes = [(item, f"simulated-{n}", "no") for item in ("b1", "mine:1") for n in range(3)]
    write_csv(space / "votes.csv", [("id", "annotator", "label"), *votes])
    write_csv(space / "answers.csv", [("id", "prediction"), ("b1", "no"), ("b2", "no")])
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", STUDY], cwd=space, env=env)
    rows = [["beliefs:b1", "no", "relabelled", [0, 0, 1]], ["beliefs:b2", "no", "unreviewed", None]]
    assert json.loads(printed) == [rows, 0.5, 1]


@pytest.mark.parametrize(
    ("task", "cell", "options", "label"),
    [
        ("polar", " Y ", None, "yes"),
        ("polar", "yes?", None, None),
        ("polar", "1", None, None),
        ("nli", "Entails", None, "entailment"),
        ("choice", "the Shed", ["a box", "The shed"], "b"),
        ("choice", "c", ["a box", "The shed"], None),
        ("choice", "A", ["B", "A"], None),
    ],
)
def test_a_scheme_reads_a_label_only_where_it_is_clear(task, cell, options, label):
    assert TASKS[task].scheme.read(cell, options) == label
