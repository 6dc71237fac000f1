"""The line at fault, safe to print."""

import re

from cadre_audit.quoting import printable
from cadre_audit.reading.body import HOLDER_KEYS
from cadre_audit.rules.case import Case

_KEY = rf"\b(?:{'|'.join(HOLDER_KEYS)})\W{{0,3}}[:=]"
_LEADING_KEY = re.compile(rf"\W*{_KEY}", re.IGNORECASE)
_HOLDER_VALUE = re.compile(f"({_KEY}).*", re.IGNORECASE)


def excerpt(case: Case, number: int) -> str | None:
    """A Holder's value may be a device name, so it is masked wherever the line stands."""
    lines = case.derived(_lines)
    # An ADO description is often a single line of HTML.
    if case.tracker == "ado" or case.item.unreadable or number > len(lines):
        return None
    line = lines[number - 1][:400]
    if number in case.derived(_holder_lines):
        key = _LEADING_KEY.match(line)
        line = f"{key[0]} ****" if key else re.sub(r"\w", "*", line)
    elif not line.lstrip().startswith("|"):
        line = _HOLDER_VALUE.sub(r"\g<1> ****", line)
    return printable(line, 160) or None


def _lines(case: Case) -> list[str]:
    lines = case.reading.body.text.split("\n")
    if case.tracker == "local" and case.item.comments:
        lines[-1:] = "\n".join(comment.text for comment in case.item.comments).split("\n")
    return lines


def _holder_lines(case: Case) -> range:
    if not (section := case.reading.body.sections.get("holder")):
        return range(0)
    return range(section.line + 1, section.line + section.text.removesuffix("\n").count("\n") + 1)
