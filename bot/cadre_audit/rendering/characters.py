"""Characters that leave no ink or reorder their neighbours, where no script or emoji needs them."""

import re

from cadre_audit.core.characters import needed

_CONTROLS = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
# Unicode's default-ignorable code points, and the few others that draw nothing.
_INKLESS = r"\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
_INKLESS += r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
_INKLESS += r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
SUSPECT = _CONTROLS + _INKLESS
# Marks, and isolates that neither nest nor turn Latin words around. Overrides are never needed.
_NEEDED_RIGHT_TO_LEFT = rf"""(?x)[\u061c\u200e\u200f](?![{_INKLESS}])
    |(?:[\u202a\u2066\u2068]([^{_INKLESS}]*+)|[\u202b\u2067]([^{_INKLESS}A-Za-z]*+))[\u202c\u2069]"""


def invisible(text: str) -> str:
    """The characters of the text that hide or reorder something, in order."""
    if not text.isascii() and re.search(f"[{SUSPECT}]", text):  # the rest is slow to compile
        text = needed().sub("", text)
        if re.search("[\u05d0-\u05f2\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]", text):  # RTL letters
            text = re.sub(_NEEDED_RIGHT_TO_LEFT, r"\1\2", text)
    return "".join(re.findall(f"[{_CONTROLS if text.isascii() else SUSPECT}]", text))
