"""Turns Markdown or ADO's HTML into pages. Markdown goes through cmark-gfm, as on GitHub."""

import re
from collections.abc import Collection, Iterator

from cadre_audit.rendering.page import Cover, Line, Page

_FILTERED = "title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext"
# A lone CR ends a line for Markdown, but not for cadre. In HTML each row counts as a line.
_MARKDOWN_LINE = re.compile(r"[^\r\n]++[\r\n]?|[\r\n]")
_HTML_LINE = re.compile(r"<tr>(?:[^<]++|</?t[dh]>)*+(?:</tr>)?|(?:[^<\n]++|<(?!tr>))++\n?|\n")


def draw(text: str, markdown: bool, left_out: Collection[tuple[int, int]] = ()) -> list[Page]:
    """Draws a text as the tracker does, and once more where other renderers would hide more."""
    from cadre_audit.rendering import parsers, viewer  # these cost more than a whole plain audit

    text = re.sub("[\0\ud800-\udfff]", "\ufffd", text)
    text = text.replace("data-sourcepos", "data_sourcepos")  # so that no position is forged
    page = Page(list(_lines(text, markdown, left_out)), markdown)
    sources = [line.source for line in page.lines]
    rows = (row.replace("<tr>", f'<tr data-sourcepos="{n}">') for n, row in enumerate(sources, 1))
    html = parsers.cmark_html("".join(sources).replace("\r", "\n")) if markdown else "".join(rows)
    if html is None:
        return [page.blank(Cover("too-intricate", 1, "…"))]
    html = _mend_positions(html if "%20" in text else html.replace("%20", " "))  # cmark's escapes
    # To older parsers these are plain inline elements, which no block ends and a sanitiser empties.
    older = re.sub(r"(?ai)(</?)(?:template|svg|math)(?=[\s/>])", r"\1bdo", html)
    if markdown:  # GitHub shows these tags as text. Others hide what a pair of them encloses.
        start = re.compile(rf"(?ai)<(?=/?({_FILTERED})(?:[ \t\n]|/?>))")
        paired = set(re.findall(f"</({_FILTERED})", html.lower()))
        older = start.sub(lambda tag: "<" if tag[1].lower() in paired else "&lt;", older)
        html = start.sub("&lt;", html)
    return [viewer.view(each, page.blank()) for each in dict.fromkeys([html, older])]


def _lines(text: str, markdown: bool, left_out: Collection[tuple[int, int]]) -> Iterator[Line]:
    number, counted, start = 1, 0, int(markdown and text.startswith("\ufeff"))
    for end, resume in (*left_out, (len(text), 0)):
        for line in (_MARKDOWN_LINE if markdown else _HTML_LINE).finditer(text, start, end):
            number += text.count("\n", counted, counted := line.start())
            yield Line(number, line.start(), line[0])
        start = resume
    yield Line(number)  # so that each row has a line below it


def _mend_positions(html: str) -> str:
    """Counts back to each table's line: cmark gives it that of the paragraph that it ends."""
    tables = re.split("(?=<table data-sourcepos)", html)
    for index, table in enumerate(tables[1:], 1):
        spans = re.findall(r'<t(?:able|r) data-sourcepos="(\d+):\d+-(\d+)', table)
        header = int(spans[2][0]) - 2 if spans[2:] else int(spans[0][1]) - 1
        tables[index] = re.sub(r'(?<= data-sourcepos=")\d+', str(header), table, count=2)
        tables[index - 1] = tables[index - 1].replace('pos="0:0-0:0"', f'pos="{spans[0][0]}"')
    return re.sub(r'(<t[dh](?: align="\w+")?) data-sourcepos="[^"]*+"', r"\1", "".join(tables))
