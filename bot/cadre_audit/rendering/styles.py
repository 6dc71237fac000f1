"""How an element's text looks, by its tag and its inline style."""

import re
from contextlib import suppress
from math import dist, nan

from msgspec import Struct

Colours = tuple[tuple[float, ...], ...]  # in RGB from 0 to 1, where two within 0.166 look alike
# The sanitisers drop these with their content, or a browser does not draw it as it is written.
_UNDRAWN = "audio|bdo|canvas|datalist|dialog|iframe|math|meter|noembed|noframes|noscript|plaintext"
_UNDRAWN += "|progress|rp|script|select|style|svg|template|textarea|title|video|xmp"
# These properties can hide text in too many ways to list, so only their usual values are safe.
_RISKY = "(content-)?visibility|position|clip(-path)?|unicode-bidi|zoom|mix-blend-mode|opacity"
_RISKY += "|transform|scale|translate|rotate|filter|mask(-image)?"
_USUAL = "[^:]*:(|inherit|initial|unset|revert|none|normal|auto|visible|static|relative|isolate"
_USUAL += r"|embed|plaintext)|(zoom|opacity):(1(\.0*)?|100%)|opacity:(0?\.[2-9]\d*|[2-9]\d%)"
_OFFSETS = ("margin", "padding", "inset", "left", "right", "top", "bottom", "text-indent")
_LEAST = {"font": 6, "font-size": 6, "line-height": 0.5, "letter-spacing": -2}
_PIXELS = {"em": 14, "rem": 14, "%": 0.14, "pt": 1.33, "in": 96, "cm": 38, "vw": 10, "vh": 10}
_NUMBER, _END = r"(-?\d*\.?\d+(?:e-?\d{1,2})?)([a-z%]*)", "(?:! *+important *+)?(?:;|$)"
_INK, _PAPER = "COLOR|(text-fill-)?color", "BGCOLOR|background(-color)?"  # attributes in capitals
_COMPUTED = rf"BG|({_PAPER}):current|({_INK}|{_PAPER}):(?!var|url|\S*gradient)[\w-]++\((?! *var)"
_WRAPPER = r"var\([^,()]*+,? *+((?:[^()]|\([^()]*+\))*+)\)|light-dark\((\w+\([^()]*+\)|[^,]*+),.*"
_SYSTEM_PAPER = r"^(canvas|field|window|highlight|mark|menu|selecteditem|(button|threed)\w+)$"


class Look(Struct, kw_only=True):
    """What an element's text may inherit. Of rival declarations, any could be the one that wins."""

    inks: Colours = ((0, 0, 0),)
    fills: Colours = ()  # these win over the ink of any element within
    papers: Colours = ((1, 1, 1),)
    shrunk: int = 0
    struck: bool = False

    def restyle(self, tag: str, given: dict[str, str]) -> bool:
        """Takes on the look that an element gives, and tells whether that hides its text."""
        if given.keys() <= {"href"} and tag in ("a", "p", "li", "code", "tr", "td", "th", "h2"):
            return False  # quickly, since these are most of any page
        pairs = (each.partition(":") for each in re.split(_END, given.get("style", "").lower()))
        style = [(name.strip().removeprefix("-webkit-"), value.strip()) for name, _, value in pairs]
        old = "bgcolor" if re.fullmatch("t[rdh]|table|t?body", tag) else "color" * (tag == "font")
        if value := given.get(old, "").strip().lower():
            style.append((old.upper(), re.sub("^(?=[0-9a-f]{6}$)", "#", value)))
        self.papers = papers = _colours(style, _PAPER, self.papers, self.papers)
        self.inks = _colours(style, _INK, self.inks, (*papers, ()))
        self.fills = _colours(style, "text-fill-color", self.fills, (*papers, ()))
        self.shrunk += tag in ("sub", "sup", "small")
        self.struck |= tag in ("s", "del", "strike") or any("line-through" in v for _, v in style)
        is_faint = not all(dist(a, b) > 0.166 for a in self.inks + self.fills for b in papers)
        is_undrawn = bool(re.fullmatch(_UNDRAWN, tag) or given.keys() & {"hidden", "popover"})
        clips = any(name.startswith("overflow") and value != "visible" for name, value in style)
        return is_faint or is_undrawn or self.shrunk > 2 or any(_hides(*d, clips) for d in style)


def _hides(name: str, value: str, clips: bool) -> bool:
    if name != "font-family" and re.search(r"\\|/\*", name + value):  # these can disguise anything
        return True
    if re.fullmatch(_RISKY, name):
        return not re.fullmatch(_USUAL, f"{name}:{value}")
    if re.match(_COMPUTED, f"{name}:{value}"):  # safe only if we can work it out too
        return not _colours([(name, value)], name, (), ((1, 1, 1),))
    sizes = [float(size) * _PIXELS.get(unit, 1) for size, unit in re.findall(_NUMBER, value[:80])]
    if name in _LEAST:
        return "calc(" in value or any(size < _LEAST[name] for size in sizes[:1])
    if name in ("height", "max-height", "width", "max-width"):
        return clips and "%" not in value and any(size < 40 for size in sizes)
    is_far_off = name.startswith(_OFFSETS) and any(not -60 < size < 900 for size in sizes)
    return is_far_off or (name == "display" and value.startswith(("none", "table-column")))


def _colours(style: list[tuple[str, str]], names: str, usual: Colours, behind: Colours) -> Colours:
    """The colours that the named properties may give, or the usual ones where they may not."""
    ends = {(name, v[:200] + v[200:][-99:]) for name, v in style if re.fullmatch(names, name)}
    words = {v.removesuffix(" none repeat scroll 0% 0%" * (n == "background")) for n, v in ends}
    bare = [re.sub(_WRAPPER, lambda inner: inner[1] or inner[2] or "1", word) for word in words]
    words.update(re.findall(r"[\w-]++\(.*?\)(?!\S)|[#\w-]++", "\n".join(bare)))
    found = {each for word in words for each in _drawn(word, behind) or usual}
    return tuple(found or usual) if len(found) < 17 else ((nan, nan, nan),)  # too many to tell


def _drawn(word: str, behind: Colours) -> Colours:
    """A word's colour, if any, as drawn over each one behind. An empty one leaves it opaque."""
    from tinycss2.color4 import parse_color  # type: ignore[import-untyped]

    word = re.sub(_SYSTEM_PAPER, "white", re.sub(r"^\w+text$", "black", word))
    with suppress(AttributeError, ArithmeticError, NotImplementedError, ValueError):
        own = parse_color(word.replace("display-p3", "srgb"))
        rgb = [own.to("lab")[0] / 100] * 3 if re.search("lab|lch", own.space) else own.to("srgb")
        pairs = (zip(rgb[:3], back or rgb[:3], strict=True) for back in behind)
        return tuple(tuple(b + (min(a, 1) - b) * own.alpha for a, b in each) for each in pairs)
    return ()
