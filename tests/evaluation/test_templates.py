from curation.core.tasks.registry import TASKS
from curation.evaluation.templates import parse_template

from support import shared


def test_the_templates_are_the_published_ones():
    lines = shared("raw/george_mamidi/prompt_templates.txt").read_text().splitlines()[1:]
    for template, line in zip(TASKS["polar"].templates, lines, strict=True):
        text, _, _, instruction, before = line[1:-1].split('";"')
        text = text.replace("\\n", "\n") % ("{question}", "{utterance}", "")
        assert (template.text, template.instruction, template.before_examples) == (
            text.strip(),
            instruction,
            before,
        )


def test_braces_in_an_item_stay_text():
    item = {"context": None, "question": "{utterance}?", "utterance": "{0} %s", "options": None}
    template = parse_template("t", "Read this.\n\nQ: {question}\nA: {utterance}\nSo:")
    assert template.prompt(item) == "Read this.\n\nQ: {utterance}?\nA: {0} %s\nSo:"
