"""Text that a program mangled."""

import pandas as pd

from curation.core.labels import where_task
from curation.dataset.checks.check import Check, CheckContext, make_findings

# Narrow enough that quoted speech matches none of them.
_DEBRIS = {
    "a piece of JSON": r'"\w+":["\[{]|[{\[,] ?"\w+" ?: ?(?:["\[{\d]|true|false|null)'
    r'|\{\x27\w+\x27: |"\}[\],]?$|\w[.?!]?","\w',
    "a character that was lost in decoding": "\ufffd",
    "a control character": r"[\x00-\x08\x0e-\x1f\x7f]",
    "a spreadsheet's error value": r"#(?:NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|ERROR!)|^#N/A$",
    "a printed program object": r"\[object Object\]|<[\w.]+ object at 0x|Traceback \(most recent",
}


def find(context: CheckContext) -> pd.DataFrame:
    reasons = {
        at: f"There is {debris} in the {part}: correct the text or exclude it."
        for at, (debris, part) in context.find_patterns(_DEBRIS).items()
    }
    for part in ("utterance", "question", "hypothesis"):
        needed = where_task(context.items, lambda task: part in task.required_fields)  # noqa: B023
        empty = (context.texts[part] == "") & needed
        for at in context.items.index[empty]:
            reasons.setdefault(at, f"The {part} is empty: correct the text or exclude it.")
    return make_findings(list(reasons), reasons.values(), 0.95)


CHECK = Check(
    "corrupt_text",
    "The text holds machine debris, or is missing.",
    find,
    holds=True,
    items_only=True,
)
