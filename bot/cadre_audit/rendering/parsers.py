"""Calls cmark-gfm as GitHub does, and bounds what costs it or an HTML parser over linear time."""

import ctypes
import re

from cmarkgfm import _cmark, cmark  # type: ignore[import-untyped]

_OPTIONS = cmark.Options.CMARK_OPT_UNSAFE | cmark.Options.CMARK_OPT_SOURCEPOS
_OPTIONS |= cmark.Options.CMARK_OPT_FOOTNOTES | cmark.Options.CMARK_OPT_GITHUB_PRE_LANG
_OPTIONS |= 1 << 16  # CMARK_OPT_FULL_INFO_STRING, which cmarkgfm does not name
_LIBRARY = ctypes.CDLL(_cmark.__file__)
_MOST_CELLS = 300_000
_MOST_WORK = 20_000_000  # the sum, over all tags, of their length and the weight of what is open
_SPACE = r"\t\n\f\r "
_VALUE = rf"""[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+)"""
_ATTRIBUTES = rf"(?:[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+(?:{_VALUE})?){{0,200}}+[{_SPACE}/]*+"
_TAG = re.compile(rf"<!--[^<>]*+>|<(?=(/?[a-zA-Z][^{_SPACE}/>]*+)({_ATTRIBUTES})(.?)|[!?/])", re.S)
# A browser copies each of these that is left open into every block that follows.
_COPIED = re.compile("a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u")


def cmark_html(text: str) -> str | None:
    """Renders Markdown, unless its tables would be too large: cmark-gfm pads each short row."""
    lines = re.split("[\r\n]", text)
    rulers = (line.count("|") for line in lines if not line.strip(" \t\v\f>|:-"))
    if max(rulers, default=0) * len(lines) > _MOST_CELLS:
        return None
    # cmarkgfm's own function leaks the tree and the HTML of every call.
    cmark.core_extensions_ensure_registered()
    parser = cmark.parser_new(_OPTIONS)
    for name in ("table", "autolink", "strikethrough", "tasklist"):
        cmark.parser_attach_syntax_extension(parser, cmark.find_syntax_extension(name))
    cmark.parser_feed(parser, text)
    root = cmark.parser_finish(parser)
    buffer = _cmark.lib.cmark_render_html(root, _OPTIONS, _cmark.ffi.NULL)
    html: str = _cmark.ffi.string(buffer).decode(errors="replace")
    if hasattr(_LIBRARY, "free"):  # it is not on Windows, where no server runs
        for free, pointer in ((_LIBRARY.cmark_node_free, root), (_LIBRARY.free, buffer)):
            free(ctypes.c_void_p(int(_cmark.ffi.cast("uintptr_t", pointer))))
    cmark.parser_free(parser)
    return html


def affordable(html: str) -> int:
    """How much of the HTML can be parsed quickly. It may overrate what is open, never underrate."""
    stack, weight, work = [("", 0)], 0, 0
    for tag in _TAG.finditer(html):
        name, rest = (tag[1] or "").lower(), tag[2] or ""
        work += weight + 20 * len(name + rest) + 150
        if work > _MOST_WORK or tag[3] not in (None, "", ">"):
            return tag.start()
        if name == "/" + stack[-1][0]:
            weight -= stack.pop()[1]
        elif name[:1] != "/" and name not in ("br", "hr", "img", "input") and tag[0][-3:] != "-->":
            stack.append((name, 100 + 10 * len(rest) if _COPIED.fullmatch(name) else 1))
            weight += stack[-1][1]
        if "<" in name + rest:  # the end tags in there end nothing
            stack.append(("", 0))
    return len(html)
