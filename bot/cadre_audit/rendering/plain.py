"""Text so plain that all of it shows. Most is, and needs no parser loaded or run."""

import re

from cadre_audit.reading.body import Body
from cadre_audit.rendering.characters import SUSPECT, invisible

_MARKS = rf"|\n\r<\[$&`\\{SUSPECT}"
_LINK = r"\[[a-zA-Z0-9#][a-zA-Z0-9 #./-]*+\]\((?:https://)?[a-z]++[./][a-zA-Z0-9#./?=_-]*+\)"
_CELL = rf"(?:[^{_MARKS}*_~]++|(?<=[a-z0-9])_(?=[a-z0-9])|(?<= )(?:`[^{_MARKS}]++`|{_LINK}))*+"
_ROW = rf"(?<=\n)\| *+[a-zA-Z0-9](?:{_CELL}\|){{5}} *+\n"
_HEAD = r"## Ledger\n++\|(?:[A-Za-z ]++\|){5} *+\n\|(?: *+:?-++:? *+\|){5} *+\n"
_CODE = r"`(?:[^`\n\r|\]\\%]++|\](?!:))++`"
# A Ledger as cadre writes it. Code and links after a space, where no address can swallow them.
_HARMLESS = rf"[ \n](?:[(*]{{0,3}}+(?:{_CODE}|{_LINK})|(?<=\n){_HEAD}(?:{_ROW})*+(?=\n|## |\Z))"
_CAN_HIDE = r"`|\||\r|<\S|\][(:]|~~~|:-|-:|&#?\w++;|\$[^$\\%]*+[\\%][^$]*+\$"  # each way needs one
_HTML_ROW = rf"<tr>(?=\s*+<td>\w)(?:\s*+<td>(?:[^<&{SUSPECT}]++|&(?:amp|lt|gt);)*+</td>)++\s*+</tr>"


def is_plain(text: str) -> bool:
    """Tells whether some Markdown has no way to hide anything."""
    rest = re.sub(_HARMLESS, " ", "\n" + text)
    return not (re.search(_CAN_HIDE, rest) or invisible(text.removeprefix("\ufeff")))


def rows_to_leave_out(body: Body, html: bool) -> list[tuple[int, int]]:
    """The spans of plain rows below a plain row. They show as it does, so need no drawing."""
    row, gap = (_HTML_ROW, r"[ \n]*+") if html else (_ROW, "")
    runs, start = re.compile(f"{row}((?:{gap}{row})++)"), (body.header or body.rows[0]).end
    return [run.span(1) for run in runs.finditer(body.text, start, body.sections["ledger"].end)]
