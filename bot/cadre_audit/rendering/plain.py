"""Text so plain that all of it shows. Most is, and needs no parser loaded or run."""

import re

from cadre_audit.reading.body import Body
from cadre_audit.rendering.characters import SUSPECT, invisible

_CAN_HIDE = ("<", "](", "]:", "$", "&", "```", "~~~", "\r", "|")  # each way needs one of these
_MARKS = rf"|\n\r<\[$&`\\{SUSPECT}"
_LINK = r"\[[a-zA-Z0-9#][a-zA-Z0-9 #./-]*+\]\((?:https://)?[a-z]++[./][a-zA-Z0-9#./-]*+\)"
_CELL = rf"(?:[^{_MARKS}*_~]++|(?<=[a-z0-9])_(?=[a-z0-9])|(?<= )(?:`[^{_MARKS}]++`|{_LINK}))*+"
_ROW = rf"(?<=\n)\| *+[a-zA-Z0-9](?:{_CELL}\|){{5}} *+\n"
_HEAD = r"(?<=\n## Ledger)\n++\|(?:[A-Za-z ]++\|){5} *+\n\|(?: *+:?-++:? *+\|){5} *+\n"
_HTML_ROW = rf"<tr>(?=\s*+<td>\w)(?:\s*+<td>(?:[^<&{SUSPECT}]++|&(?:amp|lt|gt);)*+</td>)++\s*+</tr>"


def is_plain(text: str) -> bool:
    """Tells whether a text has no way to hide anything."""
    return not (any(mark in text for mark in _CAN_HIDE) or invisible(text.removeprefix("\ufeff")))


def is_plain_body(body: Body) -> bool:
    """Tells whether a body is plain but for one plain table, right under the Ledger heading."""
    ledger, table = body.sections["ledger"], rf"{_HEAD}(?:{_ROW})*+\n*+"
    is_rest_plain = is_plain(body.text[: ledger.start] + body.text[ledger.end :])
    return is_rest_plain and bool(re.compile(table).fullmatch(body.text, ledger.start, ledger.end))


def rows_to_leave_out(body: Body, html: bool) -> list[tuple[int, int]]:
    """The spans of plain rows below a plain row. They show as it does, so need no drawing."""
    row, gap = (_HTML_ROW, r"[ \n]*+") if html else (_ROW, "")
    runs, start = re.compile(f"{row}((?:{gap}{row})++)"), (body.header or body.rows[0]).end
    return [run.span(1) for run in runs.finditer(body.text, start, body.sections["ledger"].end)]
