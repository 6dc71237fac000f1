"""The text that rides unseen on a tag or in a formula, and how much of it honest prose has."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from cadre_audit.rendering.characters import invisible
from cadre_audit.rendering.page import Cause

_TITLE_WORDS, _NAME_WORDS, _ALT_WORDS = 2, 3, 8
_ADDRESSES = "href|src|srcset|cite"
_FLAGS = "data-.*|open|hidden|checked|disabled|controls|nowrap|reversed|class|alt|title|style"
_FENCE_OPTION = r"[\w-]++=(?:\"[^\"]{0,40}\"|\S{1,40})"
_WORD = r"[^\W\d_]{1,14}"  # capped, so that text with no spaces counts too
_FORMULA = r"\$\$[^$]++\$\$|(?<![\w$])\$(?!\s)[^$\n]++(?<!\s)\$(?!\w)"
# Commands that make text blank, tiny, displaced or a mere argument; and a comment.
_HIDING = r"""(?x)\\(?:[hv]?phantom|\w{0,8}(?:color|lap|kern|skip|space|command|environment)\w{0,3}
    |smash|[tT]iny|raise\w{0,3}|lower|move\w{4,5}|[gex]?def|let|style|class|cssId|href|toggle|bbox
    |\w{4}tip|require|unicode|rule|label|mathchoice|mmlToken|enclose)(?![a-zA-Z])|%[^\n]{0,20}\w"""


def in_attributes(tag: str, attributes: Mapping[str, str]) -> Iterator[tuple[Cause, str]]:
    """Each text that rides on an element. It is left empty where it is a fault only in a row."""
    bare = (name for name, value in attributes.items() if not value)
    if words := " ".join(name for name in bare if not re.fullmatch(f"{_FLAGS}|{_ADDRESSES}", name)):
        yield "unclosed" if "<" in words else "tag", f"<{tag} {words}>"
    for name, value in attributes.items():
        if name in ("alt", "data-footnote-ref"):
            yield "image" if name == "alt" else "footnote", _unusual(value, _ALT_WORDS)
        elif not value or (name == "align" and value in ("left", "center", "right")):
            continue
        elif re.fullmatch(_ADDRESSES, name):  # ordinary when it looks like one, and not like words
            value = unquote(value.replace("%20", "%2520"))  # the writer's escaped spaces are fine
            is_path = re.search("[/.:#]", value)
            if " " in value.strip() or invisible(value):
                yield "link", _unusual(value, _ALT_WORDS if is_path else 0)
            elif not is_path:
                yield "link", _unusual(value, _NAME_WORDS)
        elif name == "title":
            usual = len(value) if re.fullmatch("http[^ ]*", value) else _TITLE_WORDS
            yield "link" if tag in ("a", "img") else "tag", _unusual(value, usual)
        elif tag == "pre" and name in ("lang", "data-meta"):
            rest = re.sub(_FENCE_OPTION, "", value[:200]) + value[200:] if name != "lang" else ""
            label = f"{attributes.get('lang', '')} {rest}"
            yield "fence-label", _unusual(label, _TITLE_WORDS if rest else _NAME_WORDS)
        else:  # editors fill attributes with ids, classes and styles; a sentence has plain words
            prose = re.sub("(?:^|;)[^;:]*+:[^;]*+", " ", value) if name == "style" else value
            is_sentence = sum(map(str.isalpha, prose.split())) > _NAME_WORDS
            yield "tag", _unusual(value, 0 if is_sentence else len(value))


def in_formulas(block: str, language: str) -> Iterator[str]:
    """Each formula with a command or a comment; an empty text where it is a fault only in a row."""
    if language == "mermaid":
        yield from re.findall(r"(?m)%%(?!\{|\s*$).+", block)[:1]
    for formula in [block] if language == "math" else re.findall(_FORMULA, block):
        if "\\" in formula or "%" in formula:
            yield formula if re.search(_HIDING, formula.replace("\\%", "")) else ""


def _unusual(text: str, usual_words: int) -> str:
    return text if len(re.findall(_WORD, text)) > usual_words or invisible(text) else ""
