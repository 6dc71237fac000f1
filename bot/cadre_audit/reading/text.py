"""Handles text as cadre's JavaScript does. Python's idea of white space differs."""

import re

SPACES = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
SPACE = f"[{SPACES}]"
NOT_SPACE = f"[^{SPACES}]"


def trim(text: str) -> str:
    return text.strip(SPACES)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def unescape(text: str) -> str:
    """Decodes every HTML entity as a browser does. Python refuses very long numbers."""
    if "&" not in text:
        return text
    import html  # with its table of all entities

    return html.unescape(re.sub(r"&#0*(\d{1,8})\d*", r"&#\1", text))


def html_text(markup: str) -> str:
    """Gives the words of some HTML, hidden ones too, with a line break for each block."""
    broken = re.sub(r"(?i)</?(?:br|div|h\d|li|ol|p|pre|ul)\b[^<>]*+>", "\n", markup)
    return unescape(re.sub(r"<[^<>]*+>", "", broken))
