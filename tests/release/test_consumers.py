"""A release in the tools that people use it with."""

import json
import os
import subprocess
import sys

import pytest

from support import CAUSAL_MODEL, need


@pytest.mark.extras("mlcroissant")
def test_croissant_validates_and_reads_the_records(demo):
    import mlcroissant

    dataset = mlcroissant.Dataset(demo / "data/curated/1.0.0/croissant.json")
    records = {part.id: list(dataset.records(part.id)) for part in dataset.metadata.record_sets}
    assert [len(rows) for rows in records.values()] == [27, 11, 8, 14, 183]
    assert (
        records["demo_answers_test"][0]["demo_answers_test/utterance"]
        == b"Have you looked at those waves?"
    )


@pytest.mark.extras("lm_eval")
@pytest.mark.slow
def test_the_harness_runs_every_task_as_it_is(corpora, tmp_path):
    tasks = ["--include_path", corpora / "data/curated/1.0.0/lm_eval", "--tasks", "curate"]
    model = ["--model_args", f"pretrained={CAUSAL_MODEL},dtype=float32", "--device", "cpu"]
    run = ["--limit", "3", "--output_path", tmp_path]
    subprocess.run(
        [sys.executable, "-m", "lm_eval", *tasks, *model, *run], check=True, cwd=tmp_path
    )
    results = json.loads(next(tmp_path.rglob("results*.json")).read_text())
    assert {name: sizes["original"] for name, sizes in results["n-samples"].items()} == {
        "curate_george_mamidi": 558,
        "curate_circa": 32800,
        "curate_grice": 17492,
        "curate_de_marneffe": 194,
        "curate_imppres": 25448,
    }


@pytest.mark.parametrize("config", ["demo_readings", "excluded", "judgments"])
@pytest.mark.extras
@pytest.mark.slow
def test_it_loads_in_an_old_datasets(demo, config):
    old = os.environ.get("CURATE_OLD_DATASETS")
    need(old, "CURATE_OLD_DATASETS, a folder with datasets 3.6; .ci/run makes one")
    script = "import datasets as d, sys; rows = d.load_dataset(*sys.argv[1:])['test']; "
    script += "print(d.__version__, len(rows))"
    command = [sys.executable, "-c", script, demo / "data/curated/1.0.0", config]
    found = subprocess.check_output(
        command, env=os.environ | {"PYTHONPATH": old}, text=True
    ).split()
    assert found == ["3.6.0", {"demo_readings": "8", "excluded": "14", "judgments": "183"}[config]]
