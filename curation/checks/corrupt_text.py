"""Text that a program mangled."""

import re

import pandas as pd

from curation.checks.check import Check, Material, findings

# Each pattern must mean the same to RE2 and to Python. Quoted speech has none of them.
_DEBRIS = {
    "a piece of JSON": r'"\w+":["\[{]|[{\[,] ?"\w+" ?: ?(?:["\[{\d]|true|false|null)'
    r'|\{\x27\w+\x27: |"\}[\],]?$|\w[.?!]?","\w',
    "a character that was lost in decoding": "\ufffd",
    "a control character": r"[\x00-\x08\x0e-\x1f\x7f]",
    "a spreadsheet's error value": r"#(?:NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|ERROR!)|^#N/A$",
    "a printed program object": r"\[object Object\]|<[\w.]+ object at 0x|Traceback \(most recent",
}
_ANY = "|".join(_DEBRIS.values())


def find(material: Material) -> pd.DataFrame:
    reasons: dict[int, str] = {}
    for at, part, text in material.matches(_ANY):
        kind = next(kind for kind, pattern in _DEBRIS.items() if re.search(pattern, text))
        reasons.setdefault(at, f"There is {kind} in the {part}: correct the text or exclude it.")
    needed = {
        "utterance": ("polar", "nli", "choice"),
        "question": ("polar",),
        "hypothesis": ("nli",),
    }
    for part, tasks in needed.items():
        empty = (material.texts[part] == "") & material.items["task"].isin(tasks)
        for at in material.items.index[empty]:
            reasons.setdefault(at, f"The {part} is empty: correct the text or exclude it.")
    return findings(list(reasons), reasons.values(), 1.0)


CHECK = Check("corrupt_text", "The text holds machine debris, or is missing.", find, holds=True)
