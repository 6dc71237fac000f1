"""What a person sees of a text, and what they do not. Lines are numbered as cadre numbers them."""

from typing import Literal

from msgspec import Struct

Cause = Literal[
    "comment", "folded", "element", "unclosed", "tag", "link", "definition", "image", "footnote",
    "fence-label", "math", "extra-cells", "characters", "table-tag", "too-intricate",
    "fence", "html", "decoy", "split", "outside",  # these show, but not as a row of the Ledger
]  # fmt: skip


class Cover(Struct, eq=False):
    """Something that keeps text from view."""

    cause: Cause
    line: int
    text: str = ""  # the start of what it hides; none where that is a fault only in a row


class Line(Struct, eq=False):
    """A line of the source or a row of HTML, and what became of it on the page."""

    number: int
    start: int = -1
    source: str = ""
    block: int = 0  # where among the page's lines its paragraph, row or other block starts
    is_row: bool = False
    shown: list[str] = []
    cover: Cover | None = None  # the first to hide any part of it
    struck: bool = False
    lost_marks: bool = False  # emphasis marks or a bare tag were taken for markup


class Heading(Struct):
    line: int
    level: int
    title: str = ""
    tables: list[list[Line]] = []  # the rows of those in view, down to the next heading


class Page(Struct):
    lines: list[Line]
    markdown: bool
    headings: list[Heading] = []
    covers: list[Cover] = []

    def hide(self, cause: Cause, line: Line, text: str = "", cover: Cover | None = None) -> Cover:
        """Records that part of a line is not drawn, under a new cover unless one is given."""
        if not cover:
            self.covers.append(cover := Cover(cause, line.number))
        cover.text = (cover.text + text).lstrip()[:400]
        line.cover = line.cover or cover
        return cover

    def blank(self, cover: Cover | None = None) -> "Page":
        """Gives a page of the same lines with nothing drawn, or all of it under one cover."""
        lines = [Line(each.number, each.start, each.source, cover=cover) for each in self.lines]
        return Page(lines, self.markdown, covers=[cover] if cover else [])
