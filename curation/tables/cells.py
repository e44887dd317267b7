"""Typed values as the text that a person would see."""

import json
import math
import re
from datetime import date, datetime, time

import pandas as pd

from curation.core.text import parse_number

# A spreadsheet runs a CSV cell that starts like this as a formula, unless an apostrophe leads.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_GUARDED = r"^'('*[=+\-@\t\r])"


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        # Spreadsheets, and pandas columns with gaps, hold whole numbers as floats.
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", errors="replace")
    if hasattr(value, "tolist"):
        return as_text(value.tolist())
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value)


def guard(text: str) -> str:
    """Keep a CSV cell from being run as a formula. `unguard` is the inverse."""
    return f"'{text}" if _FORMULA.match(text) and parse_number(text) is None else text


def unguard(column: pd.Series) -> pd.Series:
    if not column.str.startswith("'").any():
        return column
    return column.str.replace(_GUARDED, r"\1", regex=True)
