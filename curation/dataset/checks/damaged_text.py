"""Text that was damaged on its way, but can still be read."""

import pandas as pd

from curation.dataset.checks.check import Check, CheckContext, make_findings

_MARKS = {
    "a stray backslash": r"\\",
    "an HTML entity": r"&(?:amp|lt|gt|quot|apos|nbsp|#\d+|#x[\da-fA-F]+);",
    "an HTML tag": r"</\w+>|<(?:br|p|hr) ?/?>",
    "a character read in the wrong encoding": "â€|Ã[\x80-\xbf]|Â[\x80-\xbf]|‚Ä[ôúùìî]",
}


def find(context: CheckContext) -> pd.DataFrame:
    reasons = {
        at: f"There is {mark} in the {part}: correct the text."
        for at, (mark, part) in context.find_patterns(_MARKS).items()
    }
    return make_findings(list(reasons), reasons.values(), 0.2)


CHECK = Check("damaged_text", "The text is damaged, but can be read.", find, items_only=True)
