"""Ledger rows across revisions: when two are the same, and which a broken body still holds."""

import html
import re

from cadre_audit.model import TrackerKind
from cadre_audit.reading.body import Row
from cadre_audit.reading.text import trim

RowKey = tuple[str, ...]


def key_of(row: Row) -> RowKey:
    """Spacing and ADO's re-encoding leave a row the same, unless they decide whether it grants."""
    return (*map(_plain, row.cells), "indefinite" if row.indefinite else "")


def loose_keys(text: str, tracker: TrackerKind) -> list[RowKey]:
    """Whatever looks like a row, anywhere in a body that cadre cannot read."""
    # A description that was switched to Markdown has rows of bars too.
    rows = [line.strip(" \t\r|>").split("|") for line in re.split("[\r\n]", text) if "|" in line]
    if tracker == "ado":
        for markup in re.split(r"(?i)<tr\b[^<>]*+>", text)[1:]:
            cells = re.split(r"(?i)<t[dh]\b[^<>]*+>", re.split(r"(?i)</tr|</table", markup)[0])[1:]
            rows.append([re.sub(r"<[^<>]*+>", "", cell).replace("&nbsp;", " ") for cell in cells])
    return [key_of(Row(0, tuple(map(trim, cells)), 0, 0, 0)) for cells in rows]


def _plain(cell: str) -> str:
    return " ".join((html.unescape(cell) if "&" in cell else cell).split())
