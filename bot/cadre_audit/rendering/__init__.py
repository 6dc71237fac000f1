"""Sets what a person sees of a text beside what cadre reads."""

import re
from collections.abc import Iterable

from msgspec import Struct

from cadre_audit.core.traits import Traits
from cadre_audit.reading.body import Body, Row
from cadre_audit.reading.text import with_lf
from cadre_audit.rendering import plain, render
from cadre_audit.rendering.page import Cover, Line, Page

# cadre and Markdown split a row alike, but for an escaped bar or an odd character.
_SPLITS_OTHERWISE = r"^[ \t]*+[^|]|\\\||[\r\0\ud800-\udfff]"


class Sight(Struct, frozen=True):
    """Where a body's reading and its page differ."""

    hidden: list[tuple[Row, Cover]] = []  # read, but not shown in the Ledger's table
    unread: list[Cover] = []  # shown under the Ledger heading, but not read
    struck: list[Row] = []
    lost_marks: list[Row] = []
    covers: list[Cover] = []  # those that hide something other than a row


def look_at_body(body: Body, traits: Traits) -> Sight:
    """Says where a body's page differs from its reading. Its Ledger must be readable."""
    if not traits.html and plain.is_plain(body.text):
        return Sight()
    pages = render.draw(body.text, not traits.html, plain.rows_to_leave_out(body, traits.html))
    sights = (compare(body, page) for page in pages)
    return max(sights, key=lambda sight: (len(sight.hidden), len(sight.covers)))


def hidden_in_comment(text: str, traits: Traits) -> list[Cover]:
    """Finds what keeps any part of a comment from view."""
    text, is_html = with_lf(text), traits.is_html_checkpoint(text)
    if not is_html and plain.is_plain(text):
        return []
    return max((page.covers for page in render.draw(text, not is_html)), key=len)


def compare(body: Body, page: Page) -> Sight:
    """Looks for each row in the first table in view under a heading that reads "Ledger"."""
    tables, level = [], 0  # that of the Ledger heading, while we are under it
    for heading in page.headings:
        if not 0 < level < heading.level:
            level = heading.level if _letters(heading.title) == "ledger" else 0
        tables += heading.tables if level else []
    lines, head = {line.start: line for line in page.lines}, body.header or body.rows[0]
    header = lines[head.start]
    own = {line for rows in tables[:1] if header in rows[:1] for line in rows}
    is_decoyed = not own and any(header in rows[:1] for h in page.headings for rows in h.tables)
    end = min((h.line for h in page.headings if h.line > header.number), default=float("inf"))

    def fault(row: Row, line: Line) -> Cover | None:
        if line.cover and line.cover.cause != "extra-cells":
            return line.cover
        if line not in own:
            return Cover("decoy" if is_decoyed or line.number > end else "outside", line.number)
        sources = (body.text[each.start : each.end] for each in (head, row))
        is_split = page.markdown and any(re.search(_SPLITS_OTHERWISE, each) for each in sources)
        return Cover("split", line.number) if is_split else line.cover

    drawn = {lines[row.start] for row in body.rows if row.start in lines}
    explained = {line.cover for line in drawn}
    sight = Sight(covers=[cover for cover in page.covers if cover not in explained])
    for row in body.rows:
        if row.start in lines:  # one that was left out is as the row above it
            cover = fault(row, line := lines[row.start])
        if not row.is_whole and (not cover or cover.cause in ("outside", "split", "extra-cells")):
            continue  # the wrong number of cells is that row's one fault
        if cover:
            sight.hidden.append((row, cover))
        elif line.struck or line.lost_marks:
            (sight.struck if line.struck else sight.lost_marks).append(row)
    if others := [line for rows in tables for line in rows[1:] if line not in drawn]:
        known = {"", _letters(header.shown), *(_letters(row.cells) for row in body.rows)}
        unread = (line for line in others if _letters(line.shown) not in known)
        sight.unread.extend(Cover("outside", line.number, " ".join(line.shown)) for line in unread)
    return sight


def _letters(texts: Iterable[str]) -> str:
    """What is left to compare once spacing, punctuation and case are set aside."""
    return "".join(filter(str.isalnum, "".join(texts))).lower()
