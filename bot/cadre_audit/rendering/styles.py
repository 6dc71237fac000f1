"""How an element's text looks, by its tag and its inline style."""

import re
from contextlib import suppress

from msgspec import Struct

Colour = tuple[float, ...]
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
_NUMBER = r"(-?\d*\.?\d+(?:e-?\d{1,2})?)([a-z%]*)"
_COMPUTED = r"(background|(background-|text-fill-)?color):(?!var|url|\S*gradient)[\w-]++\((?!var)"
_WRAPPER = r"(?<=\()var\([^,()]*+,([^()]*+)\)|light-dark\((\w+\([^()]*+\)|[^,]*+),.*"
_SYSTEM_PAPER = r"^(canvas|field|window|highlight|mark|menu|selecteditem|(button|threed)\w+)$"


class Look(Struct, kw_only=True):
    """What an element's text inherits."""

    ink: Colour = (0, 0, 0)
    paper: Colour = (1, 1, 1)
    shrunk: int = 0
    struck: bool = False

    def restyle(self, tag: str, given: dict[str, str]) -> bool:
        """Takes on the look that an element gives, and tells whether that hides its text."""
        if given.keys() <= {"href"} and tag in ("a", "p", "li", "code", "tr", "td", "th", "h2"):
            return False  # quickly, since these are most of any page
        olds = (("color", given.get("color")), ("background", given.get("bgcolor")))
        old = "".join(f"{n}:black;{n}:#{v};{n}:{v};" for n, v in olds if v)  # any word is a colour
        ranked = sorted((old + given.get("style", "")).lower().split(";"), key=lambda d: "!" in d)
        pairs = (each.partition("!")[0].partition(":") for each in ranked if each)
        style = [(name.strip().removeprefix("-webkit-"), value.strip()) for name, _, value in pairs]
        self.paper = paper = _colour(style, "background(-color)?", self.paper) or self.paper
        ink = _colour(style, "text-fill-color", paper) or _colour(style, "color", paper) or self.ink
        self.ink, self.shrunk = ink, self.shrunk + (tag in ("sub", "sup", "small"))
        self.struck |= tag in ("s", "del", "strike") or any("line-through" in v for _, v in style)
        is_faint = not any(abs(a - b) > 0.096 for a, b in zip(ink, paper, strict=True))
        is_undrawn = bool(re.fullmatch(_UNDRAWN, tag) or given.keys() & {"hidden", "popover"})
        clips = any(name.startswith("overflow") and value != "visible" for name, value in style)
        return is_faint or is_undrawn or self.shrunk > 2 or any(_hides(*d, clips) for d in style)


def _hides(name: str, value: str, clips: bool) -> bool:
    if name != "font-family" and re.search(r"\\|/\*", name + value):  # these can disguise anything
        return True
    if re.fullmatch(_RISKY, name):
        return not re.fullmatch(_USUAL, f"{name}:{value}")
    if re.match(_COMPUTED, f"{name}:{value}"):  # safe only if we can work it out too
        return not _colour([(name, value)], name, (1, 1, 1))
    sizes = [float(size) * _PIXELS.get(unit, 1) for size, unit in re.findall(_NUMBER, value[:80])]
    if name in _LEAST:
        return "calc(" in value or any(size < _LEAST[name] for size in sizes[:1])
    if name in ("height", "max-height", "width", "max-width"):
        return clips and "%" not in value and any(size < 40 for size in sizes)
    is_far_off = name.startswith(_OFFSETS) and any(not -60 < size < 900 for size in sizes)
    return is_far_off or (name == "display" and value.startswith(("none", "table-column")))


def _colour(style: list[tuple[str, str]], names: str, behind: Colour) -> Colour | None:
    """The last colour that the named properties set, as it is drawn over `behind`."""
    for value in (value for name, value in reversed(style) if re.fullmatch(names, name)):
        from tinycss2.color4 import parse_color  # type: ignore[import-untyped]

        first = re.sub(r"\).+", ")", re.sub(_WRAPPER, r"\1\2", value[:80]))
        usual = re.sub(_SYSTEM_PAPER, "white", re.sub(r"^\w+text$", "black", first))
        with suppress(AttributeError, ArithmeticError, NotImplementedError, ValueError):
            own = parse_color(usual.replace("display-p3", "srgb"))
            is_lab = own.space.endswith(("lab", "lch"))  # then its lightness will do
            rgb = [own.to("lab")[0] / 100] * 3 if is_lab else own.to("srgb")
            return tuple(min(rgb[i], 1) * own.alpha + behind[i] * (1 - own.alpha) for i in range(3))
    return None
