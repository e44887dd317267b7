"""Each public function says what it takes, gives and raises, and its example runs as printed."""

import doctest
import inspect
import re

import pytest

import curation
from curation.workspace import open_workspace

FUNCTIONS = [name for name in curation.__all__ if inspect.isfunction(getattr(curation, name))]
WITH_A_SERVER = ("studio", "push_round", "watch_round")
WITH_A_MODEL = ("run_eval", "pragmatics")


def marks_of(name):
    return [pytest.mark.extras("transformers")] if name in WITH_A_SERVER + WITH_A_MODEL else []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_each_parameter_its_result_and_its_errors(name):
    function = getattr(curation, name)
    _, *parts = re.split(r"^(\w+):\n", inspect.getdoc(function), flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert [title.replace("Yields", "Returns") for title in sections] == [
        *("Args", "Returns", "Raises", "Example")
    ]
    documented = re.findall(r"^    \**(\w+):", sections["Args"], flags=re.M)
    parameters = inspect.signature(function).parameters.values()
    named = [one.name for one in parameters if one.kind != one.VAR_KEYWORD]
    assert [one for one in documented if one in named] == named


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in FUNCTIONS])
def test_its_example_runs_in_the_demo_workspace(name, demo, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(demo)
    if name in WITH_A_SERVER:  # They share the server's database, which is slow to set up.
        (shared := tmp_path_factory.getbasetemp() / "studio").mkdir(exist_ok=True)
        open_workspace(demo).studio.symlink_to(shared)
    text = inspect.getdoc(getattr(curation, name))
    example = doctest.DocTestParser().get_doctest(text, {"curation": curation}, name, name, 0)
    assert f"curation.{name}(" in "".join(line.source for line in example.examples)
    assert "SKIP" not in text
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example).failed
