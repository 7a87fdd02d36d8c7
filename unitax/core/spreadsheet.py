"""Users' text in a CSV file."""

import re

from unitax.core.names import printable


def as_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, so such text gets an apostrophe."""
    return re.sub(r"^(?=\s*[=+\-@])", "'", printable(text))
