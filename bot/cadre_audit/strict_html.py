"""Takes apart a description that ADO's web editor rewrote, for `fix` to put together again."""

import html
import re

import lxml.html
from markdown_it import MarkdownIt

_HEADING = re.compile(r"(?is)<h2\b[^<>]*+>((?:(?!</?h2\b).)*+)</h2\s*+>")


def split(description: str, is_markdown: bool) -> tuple[str, list[tuple[str, str]]]:
    """What stands before the first heading, and each section's title and HTML."""
    if is_markdown:
        description = MarkdownIt("commonmark").enable("table").render(description)
    preamble, *parts = _HEADING.split(description)
    titles = (" ".join(plain_lines(title).split()) for title in parts[::2])
    sections = list(zip(titles, map(_balanced, parts[1::2]), strict=True))
    return _balanced(preamble) if plain_lines(preamble).strip() else "", sections


def plain_lines(markup: str) -> str:
    broken = re.sub(r"(?i)</?(?:br|div|p|pre|li)\b[^<>]*+>", "\n", markup)
    return html.unescape(re.sub(r"<[^<>]*+>", "", broken))


def _balanced(markup: str) -> str:
    """The editor wraps everything in divs, so a section may end tags that another began."""
    wrapper = lxml.html.fragment_fromstring(markup.strip() or "<p></p>", create_parent="section")
    return lxml.html.tostring(wrapper, encoding="unicode")[len("<section>") : -len("</section>")]
