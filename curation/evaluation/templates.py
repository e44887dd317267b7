"""Prompts beyond a task's own: a published rewording, and users' templates."""

import re
from dataclasses import replace

from curation.core.errors import CurateError, join_names
from curation.core.schema import TEXT_COLUMNS
from curation.core.tasks.prompts import FINISH, Template


def reword(template: Template) -> Template:
    """Return Korde and Resnik's wording, in which a natural template asks for a yes or a no."""
    if template.instruction != FINISH:
        return template
    instruction = "Finish the following text with yes or no:"
    return replace(template, name=f"{template.name}m", instruction=instruction)


def parse_template(name: str, text: str) -> Template:
    """Read a user's template. The paragraphs before the first placeholder are its instruction."""
    text = text.replace("\r\n", "\n").strip()
    if unknown := sorted(set(re.findall(r"\{(\w+)\}", text)) - set(TEXT_COLUMNS)):
        raise CurateError(
            f"{name} has the placeholder {join_names(unknown)}. Use {join_names(TEXT_COLUMNS)}."
        )
    if "{utterance}" not in text or not (first := re.search(r"\{\w+\}", text)):
        raise CurateError(f"{name} has no {{utterance}}. Put it where the answer or premise goes.")
    instruction = text[: first.start()].rpartition("\n\n")[0]
    return Template(name, "own", instruction, text[len(instruction) :].lstrip("\n"))
