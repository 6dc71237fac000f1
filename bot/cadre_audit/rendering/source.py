"""The words of a source, ticked off as the page accounts for them. Those left over are hidden."""

import re
from collections import Counter, defaultdict
from random import SystemRandom
from urllib.parse import unquote

from cadre_audit.reading.text import unescape
from cadre_audit.rendering.page import Cause, Cover, Page

# Words, and the marks that open a place where words can be lost.
_TAG = r"</?[a-z][a-z0-9]*+(?:[-:][a-z0-9]++)*+(?!://|[\w.+-]{0,64}@)|<[!?]"
_TOKEN = re.compile(rf" ?([a-z]++|[0-9]++|[^\0-\x7f\s]|{_TAG}|\[\^?|\]\(|\|)")
_OPENERS: dict[str, Cause] = {"[": "definition", "[^": "footnote", "](": "link", "|": "extra-cells"}
_POSITION = re.compile(r'<(\w++)([^<>]*?) data-sourcepos="([1-9]\d*+)[^"]*+"')
# Our marks stand in for the positions. They cannot be guessed, and have no quote to end a value.
MARK = f"data-{SystemRandom().getrandbits(64)}-"
MARKS = re.compile(rf' ?{MARK}\w++="?(\d++)')
# Markdown that is not meant to show: a list's number, a tick, the label of a link or a footnote.
_LABEL = r"(?:\w{1,14}+[^\[\]\w]{0,3}+){1,8}+"
_LABELS = rf"(?:(?<=\]\[)|(?<=\[\^)){_LABEL}(?=\])|(?<=\[){_LABEL}(?=\]:\s*+(?:\S{{0,9}}\w|$))"
_SYNTAX = re.compile(rf"(?<![^\s>])(?:\d{{1,9}}[.)]|\[[xX]\])(?!\S)|{_LABELS}")
_WORDY_LABEL = r"\]\[(?![a-zA-Z]*+[-_.]?[a-zA-Z0-9]*+\])"
_TAG_NAME = r"[a-z0-9]{1,20}(?:[-:][a-z0-9]{1,20}){0,2}|[!?]"
_TABLE_PARTS = "table|caption|col|colgroup|tbody|td|tfoot|th|thead|tr"
_KNOWN = f"""(?x){_TABLE_PARTS}|a|area|article|aside|b|big|blockquote|br|button|center|code|dd|del
    |details|div|dl|dt|em|figcaption|figure|font|footer|form|h[1-6]|header|hr|i|img|input|ins|kbd|li
    |link|main|mark|meta|nav|o:p|ol|p|picture|pre|q|rt|ruby|s|samp|section|small|source|span|strike
    |strong|sub|summary|sup|time|track|tt|u|ul|var|wbr|abbr|address|cite|embed|object|[!?]"""
_MOST_UNKNOWN_TAGS = 4  # `<host>/<org>/<repo>/<branch>`; more in a row could spell a sentence


class Source:
    """A cursor that follows the walk of a page through the lines that it was made from."""

    def __init__(self, page: Page, html: str) -> None:
        self.page, self.line = page, page.lines[0]  # that of what was last found
        self.html = _POSITION.sub(rf"<\1\2 {MARK}\1=\3", html)
        tags, block = {int(start): tag for tag, _, start in _POSITION.findall(html)}, 1
        defines = page.markdown and any("]:" in line.source for line in page.lines)
        self._words = []  # each with its line; one that is ticked off is left empty
        for position, line in enumerate(page.lines, 1):
            block = position if position in tags or tags.get(block) == "tr" else block
            line.block, line.is_row = block, tags.get(block) == "tr"
            if defines and line.is_row and re.search(_WORDY_LABEL, line.source):
                page.hide("definition", line)
            text = _SYNTAX.sub("", line.source) if page.markdown else line.source
            self._words += [(word, line) for word in _words(text)]
        self._places: dict[tuple[int, str], list[int]] = defaultdict(list)  # the first one last
        for index, (word, line) in reversed(list(enumerate(self._words))):
            for key in (word, word + ">") if word[0] == "<" else (word,):  # as text, and as a tag
                self._places[line.block, key].append(index)
        self._spare: Counter[str] = Counter()  # on the page, but not in the block at hand

    def find(self, word: str) -> int | None:
        """Moves to the block's next such word, or to a tag, as in `<div>`. Gives its index."""
        if not (places := self._places.get((self.line.block, word))):
            return None
        self.line = self._words[places[-1]][1]
        return places.pop()

    def tick_off(self, text: str, cover: Cover | None = None) -> None:
        """Accounts for text of the page, and puts the lines that it came from under the cover."""
        pieces = iter(MARKS.split(text))  # it may have swallowed blocks, with their marks
        for piece in pieces:
            for word in _words(piece.replace("|", " ")):  # a bar would not tell the line
                if word[0] == "<":
                    self.find(word + ">")
                if (index := self.find(word)) is None:
                    self._spare[word] += 1
                    continue
                self._words[index] = "", self.line
                self.line.cover = self.line.cover or (cover if word.isalnum() else None)
            self.line = self.page.lines[int(block) - 1] if (block := next(pieces, 0)) else self.line

    def hide_the_rest(self) -> None:
        """Covers each run of words that the page lacks, and names it by the mark that opens it."""
        cause: Cause = "tag"
        page, cover, unknown = self.page, None, 0
        for word, line in self._words:
            if not word:
                cover, unknown = None, 0
            elif word in _OPENERS:
                cause = _OPENERS[word] if word != "|" or line.is_row else cause
            elif word[0] == "<":
                cause, name = "tag", word.lstrip("</")
                unknown += not re.fullmatch(_KNOWN, name)
                if unknown > _MOST_UNKNOWN_TAGS or not re.fullmatch(_TAG_NAME, name):
                    page.hide("tag", line, f"{word}>")
                elif re.fullmatch(_TABLE_PARTS, name) and page.markdown:
                    page.hide("table-tag", line)
                line.lost_marks |= page.markdown and name not in ("br", "a")
            elif self._spare[word] and not line.is_row:
                self._spare[word] -= 1
            else:
                cover = page.hide(cause, line, " " * word.isascii() + word, cover)


def _words(text: str) -> list[str]:
    """Splits a text into words, alike for a source and its page, whatever their escapes."""
    text = unescape(re.sub(r"(?<=&)(?:amp;)++|\\(?=[#;])", "", text)) if "&" in text else text
    return _TOKEN.findall((unquote(text) if "%" in text else text).lower())
