"""Parses HTML as a browser does, and walks the tree to note what is in view."""

import re

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from cadre_audit.rendering import markup, parsers
from cadre_audit.rendering.characters import SUSPECT, invisible
from cadre_audit.rendering.page import Cause, Cover, Heading, Line, Page
from cadre_audit.rendering.source import MARK, MARKS, Source
from cadre_audit.rendering.styles import Look

_DEEPEST = 100  # elements within one another
_END = "\f\t\f"  # a comment that ends with this was never closed


def view(html: str, page: Page) -> Page:
    """Fills in a page from the HTML that was made of its lines."""
    source = Source(page, html)
    if (end := parsers.affordable(source.html)) < len(source.html):
        source.tick_off(source.html[:end])  # to find the line
        return page.blank(Cover("too-intricate", source.line.number, "…"))
    # The space keeps two words apart where the parser drops a tag between them.
    document = "<!doctype html><body>" + re.sub(r">(?=\w)", "> ", source.html) + _END
    _Place(page, source, []).draw(LexborHTMLParser(document).root)  # type: ignore[arg-type]
    for line in page.lines:  # a character's neighbours count across any markup
        if found := invisible("".join(line.shown)):
            page.hide("characters", line).text = found[:99]
    source.hide_the_rest()
    page.covers = sorted((each for each in page.covers if each.text), key=lambda each: each.line)
    return page


class _Place(Look):
    """A place in the tree, with what a node inherits there."""

    page: Page
    source: Source
    table: list[Line]
    depth: int = 0
    cover: Cover | None = None  # the outermost: what is under it needs no second name
    frame: Cause | None = "html"  # what the text of a row would show in, were it here
    row: Line | None = None

    def draw(self, node: LexborNode) -> str:
        """Notes what a node shows and hides. Returns the text that shows."""
        if self.source.line.is_row and not self.row:  # nothing below a row may vouch for its words
            self.source.line = self.page.lines[self.source.line.block]
        if node.is_element_node and node.tag != "template" and self.depth <= _DEEPEST:
            return replace(self, depth=self.depth + 1)._draw_element(node)
        cause: Cause = "element" if node.tag == "template" else "too-intricate"
        if node.is_text_node:
            text = node.text().removesuffix(_END)
            if not self.cover:
                return self._show(text)
        elif node.is_element_node:  # hidden whole: a template's content is no part of the tree
            self.source.find(f"<{node.tag}>")
            text = (node.html or "").removeprefix("<template>")
        else:
            text = (node.html or "").removeprefix("<!--").removesuffix("-->")
            self.source.find("<?>" if "?" in text[:2] else "<!>")
            cause = "unclosed" if _END in text else "comment"
        self.source.tick_off(text, self._hide(cause, text))
        return ""

    def _hide(self, cause: Cause, text: str = "") -> Cover:
        return self.page.hide(cause, self.row or self.source.line, MARKS.sub("", text), self.cover)

    def _show(self, text: str) -> str:
        top = self.source.line
        for part in filter(None, text.split("\n")):
            self.source.tick_off(part)
            line = self.row or self.source.line
            line.shown.append(part)
            line.struck |= self.struck and not part.isspace()
            if self.frame and "|" in part and not line.cover:
                line.cover = Cover(self.frame, (top if self.frame == "fence" else line).number)
        return text

    def _draw_element(self, node: LexborNode) -> str:
        """Becomes the place inside an element, and draws its children."""
        page, source, tag, outer = self.page, self.source, node.tag or "", self.cover
        given = {name: value or "" for name, value in node.attributes.items()}
        if block := int(given.pop(MARK + tag, 0)):
            source.line = line = page.lines[block - 1]
            self.frame = "fence" if tag == "pre" and re.search("```|~~~", line.source) else None
        else:
            source.find(f"<{tag}>")
        line, is_hidden = self.row or source.line, self.restyle(tag, given)
        line.lost_marks |= tag in ("em", "strong")
        folds = tag == "details" and "open" not in given and not is_hidden
        if folds or is_hidden:
            self.cover = self._hide("folded" if folds else "element")

        heading = Heading(source.line.number, int(tag[1])) if re.fullmatch("h[1-6]", tag) else None
        if heading and not self.cover:
            page.headings.append(heading)
        elif tag == "table":
            self.table = []
            if page.headings and not self.cover:
                page.headings[-1].tables.append(self.table)
        elif tag == "tr":
            if not block:
                page.lines.append(Line(source.line.number))
            self.table.append(row := source.line if block else page.lines[-1])
            self.row, row.cover = row, row.cover or self.cover

        if given:
            covers = [self.cover, *(self._hide(*each) for each in markup.in_attributes(tag, given))]
            source.tick_off(" ".join(f"{name}={given[name]}" for name in given), covers[-1])
        children, outside = list(node.iter(include_text=True)), replace(self, cover=outer)
        summary = folds and next((child for child in children if child.tag == "summary"), None)
        text = "".join([(outside if child is summary else self).draw(child) for child in children])

        if heading:
            heading.title = text
        is_blank = tag == "a" and not re.search(rf"[^\s{SUSPECT}]", text)
        if is_blank and given.get("href") and not self.cover and not node.css_first("img"):
            page.hide("link", line, given["href"])
        if page.markdown and (block or tag in ("td", "th", "html")) and ("$" in text or given):
            for hidden in markup.in_formulas(text, given.get("lang", "")):
                page.hide("math", line, hidden)
        if block or tag in ("td", "th", "code"):
            text = "\0" + text.replace("$", " ") + "\0"  # no formula or word reaches out of these
        return "|" if tag == "table" else text  # a table is ink, but no part of a title
