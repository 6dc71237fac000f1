"""Parses users' Markdown or HTML, and writes it again as Markdown that can only format text.

What comes out has no image and no raw HTML, links only to web addresses, and closes whatever it
opens. So it may stand inside a report, and no text of it is hidden.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import quote as percent_encode

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cadre_audit.core.quoting import list_item, spelled_out
from cadre_audit.rendering.parsers import affordable, cmark_html

LISTS = ("ol", "ul")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "summary")
_WRAPPERS = ("p", "div", "details", "li", "dl", "dt", "dd", "section", "hr")
_BLOCKS = (*LISTS, *HEADINGS, *_WRAPPERS, "pre", "blockquote", "table")
_EMPHASES = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_CODE = ("code", "kbd", "tt")
_DEEPEST = 30

# In Markdown, any other `<` is text: `List<T>` is no tag, and a comment hides nothing.
_TAGS = "|".join([*_BLOCKS, *_EMPHASES, *_CODE, "a|br|img|span|sub|sup|tbody|td|th|thead|tr"])
_NO_TAG = re.compile(
    rf"(?<!\\)<(?!/?(?:{_TAGS})(?:\s*+/?>|\s[^<>=]*+=[^<>]*+>)|https?://[^\s<>]++>)"
)
_STAND_IN = "\ufdd0"  # a noncharacter, which keeps the place of such a `<` in the parser
_BLANK = "\ufdd1"

# What GitHub links by itself. A mention or an email address is set as code, so it notifies nobody.
_LINKED = re.compile(
    r"(https?://[^\s<>`]*[^\s<>`.,:;!?'\")\]*_~]|(?:(?<![\w.+-])[\w.+-]++)?@[\w./-]*\w)"
)
# With `www.` and `://`, GitHub would make a link that swallows the escapes after it.
_SPECIAL = re.compile(
    r"[\\`*\[\]~$]|(?<![^\W_])_|_(?![^\W_])|<(?!\s)|&(?=#?\w+;)|(?<=[wW]{3})\.|:(?=//)"
)
_BLOCK_START = re.compile(r"[0-9]{1,9}(?=[.)](?:\s|$))|(?=[>+=|:-]|#{1,6}(?:\s|$))")

_Piece = tuple[bool, str]  # whether it is plain text, which is yet to be escaped, or Markdown


def parse(text: str, *, is_html: bool) -> LexborNode | None:
    """Gives the root of the text's elements, or None if they are too intricate to parse."""
    html = re.sub(f"[\0\ud800-\udfff{_STAND_IN}{_BLANK}]", "\ufffd", text)
    if not is_html:
        # cmark ticks an empty box if `[x]` stands anywhere on its line, so it is shown none.
        made = cmark_html(_NO_TAG.sub(_STAND_IN, html).replace("[ ]", f"[{_BLANK}]"))
        if made is None:
            return None
        html = made.replace(_BLANK, " ").replace(_STAND_IN, "&lt;")
    # cmark sets a box before its paragraph, and ADO's editor sets a nested list after its item.
    html = re.sub(r"(<input [^<>]*+> )\n(<p [^<>]*+>)", r"\2\1", html)
    html = re.sub(r"</li>\s*+(?=<[ou]l\b)", "", html)
    if affordable(html) < len(html):
        return None
    root = LexborHTMLParser(f"<body>{html}").body
    return None if not root or root.css_first(" > ".join("*" * _DEEPEST)) else root


def convert(parent: LexborNode) -> str:
    """Writes all that is inside an element."""
    parts: list[str] = []
    for node, block in blocks(parent):
        # A list right under its lead keeps the list around them tight.
        is_nested = node and node.tag in LISTS and block.startswith(("- ", "1. "))
        parts += ["\n" if is_nested and parts and parts[-1][0].isalpha() else "\n\n", block]
    return "".join(parts[1:])


def blocks(parent: LexborNode) -> Iterator[tuple[LexborNode | None, str]]:
    """Writes each block inside an element. A paragraph comes without its node."""
    for holds_blocks, nodes in groupby(parent.iter(include_text=True), _holds_blocks):
        if not holds_blocks:
            if paragraph := _paragraph(_inline(nodes)):
                yield None, paragraph
            continue
        for node in nodes:
            if node.tag in HEADINGS:
                if heading := _inline(node.iter(include_text=True), frozenset({"**"})):
                    yield node, _paragraph(f"**{heading}**")
            elif node.tag in (*LISTS, "pre", "blockquote", "table"):
                if block := _block(node):
                    yield node, block
            else:
                yield from blocks(node)


def as_line_start(markdown: str) -> str:
    """Keeps the start of a line of text from opening a block."""
    found = _BLOCK_START.match(markdown)
    return f"{found[0]}\\{markdown[found.end() :]}" if found else markdown


def code_block(text: str) -> str:
    lines = text.replace("\xa0", " ").expandtabs(4).strip("\n").rstrip().split("\n")
    fence = _fence(text, 3)
    return "\n".join([fence, *map(spelled_out, lines), fence])


def _paragraph(markdown: str) -> str:
    return "\n".join(map(as_line_start, markdown.split("\n")))


def _holds_blocks(node: LexborNode) -> bool:
    if node.tag in _BLOCKS:
        return True
    return node.is_element_node and any(map(_holds_blocks, node.iter()))


def _block(node: LexborNode) -> str:
    if node.tag == "pre":
        return code_block(_raw_text(node))
    if node.tag == "table":
        return _table(node)
    if node.tag == "blockquote":
        return "\n".join(f"> {line}".rstrip() for line in convert(node).splitlines())
    start = node.attributes.get("start") or ""
    first = int(start) if re.fullmatch("[0-9]{1,6}", start) else 1
    items = enumerate(filter(None, map(convert, node.iter())), first)
    return "\n".join(list_item(f"{n}. " if node.tag == "ol" else "- ", item) for n, item in items)


def _table(table: LexborNode) -> str:
    sections = (each for each in table.iter() if each.tag != "caption")
    rows = [[_cell(cell) for cell in row.iter()] for each in sections for row in each.iter()]
    parts = [convert(each) for each in table.iter() if each.tag == "caption"]
    if width := max(map(len, rows), default=0):
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(filter(None, parts))


def _cell(cell: LexborNode) -> str:
    line = _inline(cell.iter(include_text=True)).replace("\n", " ")
    # Parsers disagree on a backslash before an escaped bar, and one of them ends a code span.
    return line.replace("\\|", "\\ |").replace("|", "\\|")


def _inline(nodes: Iterable[LexborNode], inside: frozenset[str] = frozenset()) -> str:
    """Writes running text. `inside` has the marks that are open, and `[` within a link."""
    written = [""]
    for is_text, group in groupby(_pieces(nodes, inside), lambda piece: piece[0]):
        texts = [text for _, text in group]
        for part in _escaped("".join(texts), inside) if is_text else texts:
            # Joined as they are, these would make an image or a longer fence.
            if written[-1][-1:] + part[:1] in ("![", "``"):
                written.append(" ")
            written += [part] * bool(part)
    return "\n".join(filter(None, (line.strip(" ") for line in "".join(written).split("\n"))))


def _pieces(nodes: Iterable[LexborNode], inside: frozenset[str]) -> Iterator[_Piece]:
    for node in nodes:
        tag, children = node.tag or "", node.iter(include_text=True)
        if node.is_text_node:
            yield True, node.text_content or ""
        elif tag == "input":
            yield True, "[x]" if "checked" in node.attributes else "[ ]"
        elif tag in _CODE:
            yield False, _code_span(_raw_text(node))
        elif tag in ("a", "img") and "[" not in inside:
            yield from _link(node, inside)
        elif tag == "img":
            yield True, _image_label(node)
        elif (mark := _EMPHASES.get(tag)) and mark not in inside:
            text, content = node.text(), _inline(children, inside | {mark})
            yield True, " " * text[:1].isspace()
            yield False, content and f"{mark}{content}{mark}"
            yield True, " " * text[-1:].isspace()
        elif node.is_element_node:
            yield True, "^" * (tag == "sup")  # or a power or a footnote would join its number
            yield from _pieces(children, inside)
            yield True, "\n" * (tag in (*_BLOCKS, "br", "td", "th"))


def _link(node: LexborNode, inside: frozenset[str]) -> Iterator[_Piece]:
    is_image = node.tag == "img"
    address = (node.attributes.get("src" if is_image else "href") or "").strip()
    words = _image_label(node) if is_image else node.text()
    content = [node] if is_image else list(node.iter(include_text=True))
    if not address.startswith(("https://", "http://")):
        is_telling = address.strip("#") and not address.endswith(words) and len(address) < 200
        yield from [(True, words)] if is_image else _pieces(content, inside)
        yield True, f" ({address})" if is_telling else ""
    elif words != address and (label := _inline(content, inside | {"["}).replace("\n", " ")):
        # On one line, so that nothing that splits a paragraph can split a link.
        yield False, f"[{label}]({_encoded(address)})"
    else:
        yield False, f"<{_encoded(address)}>"


def _image_label(image: LexborNode) -> str:
    return f"image: {image.attributes.get('alt') or 'no description'}"


def _escaped(text: str, inside: frozenset[str]) -> Iterator[str]:
    spaced = re.sub(r"[^\S\n]+", " ", text)
    shown = "\n".join(map(spelled_out, spaced.split("\n")))
    for number, part in enumerate([shown] if "[" in inside else _LINKED.split(shown)):
        if number % 2 == 0:
            yield _SPECIAL.sub(r"\\\g<0>", part)
        else:
            yield f"<{_encoded(part)}>" if "://" in part else _code_span(part)


def _code_span(text: str) -> str:
    code = spelled_out(re.sub(r"[^\S ]", " ", text).strip())
    code = re.sub("(`{20})(?=`)", r"\1 ", code)  # GitHub takes a far longer fence for text
    fence, gap = _fence(code, 1), " " * ("`" in code)
    return code and f"{fence}{gap}{code}{gap}{fence}"


def _fence(code: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])


def _raw_text(node: LexborNode) -> str:
    """Gives the text of code, in which ADO's editor ends lines with elements."""
    if node.is_text_node:
        return node.text_content or ""
    text = "".join(map(_raw_text, node.iter(include_text=True)))
    return text.removesuffix("\n") + "\n" if node.tag in ("br", "div", "p") else text


def _encoded(address: str) -> str:
    return percent_encode(address, safe=":/?#&=%@+,;")
