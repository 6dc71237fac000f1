"""markdown-it-py, made to find the blocks that GitHub's cmark-gfm finds, within a budget."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.html_block import HTML_SEQUENCES
from markdown_it.rules_inline import StateInline
from markdown_it.utils import EnvType

from cadre_audit.showing.page import CannotTell

# Past its own limit markdown-it-py drops text in silence, so ours comes first.
_DEEPEST = 90
_MOST_STEPS = 400_000
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]
_DELIMITER_ROW = re.compile(r"\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++")
_CELL_BAR = re.compile(r"(?<!\\)\|")
_FOOTNOTE = re.compile(r"\[\^([^\] \t\n]++)\]:[ \t]*+")


def new_env(text: str) -> EnvType:
    """Honest text takes well under one step for each character."""
    return {"steps": min(2_000 + 2 * len(text), _MOST_STEPS), "references": {}, "footnotes": set()}


def spend(env: EnvType, steps: int = 1, depth: int = 0) -> None:
    env["steps"] -= steps
    if env["steps"] < 0 or depth > _DEEPEST:
        raise CannotTell("too-intricate")


class _Inline(ParserInline):
    def skipToken(self, state: StateInline) -> None:  # noqa: N802
        spend(state.env, depth=state.level)
        super().skipToken(state)


class _Parser(MarkdownIt):
    """Addresses stay as written, and every one makes a link."""

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True


@cache
def parser() -> MarkdownIt:
    options = {"inline_definitions": True, "store_labels": True, "maxNesting": _DEEPEST + 10}
    md = _Parser("commonmark", options | {"strikethrough_single_tilde": True})
    md.inline = _Inline()
    md.inline.ruler.before("text", "meter", _meter_inline)
    md.inline.ruler.at("newline", _newline)
    blocks = md.block.ruler
    blocks.before("code", "meter", _meter_block, {"alt": _INTERRUPTS})
    blocks.before("reference", "footnote", _footnote, {"alt": _INTERRUPTS})
    blocks.at("reference", _definitions)
    # On GitHub every other block comes before a table.
    blocks.after("heading", "github_table", _table, {"alt": ["paragraph", "reference"]})
    return md


def _meter_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    spend(state.env, depth=state.level)
    return False


def _meter_inline(state: StateInline, silent: bool) -> bool:
    spend(state.env, depth=state.level)
    return False


def _newline(state: StateInline, silent: bool) -> bool:
    """Notes where each line starts, which inline tokens otherwise forget."""
    found = rules_inline.newline(state, silent)
    if found and not silent:
        state.tokens[-1].meta["offset"] = state.pos
    return found


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip(
        " \t"
    )


def _cells(line: str) -> tuple[str, ...]:
    cells = _CELL_BAR.split(line.removeprefix("|"))
    return tuple([cell.strip(" \t") for cell in (cells if cells[-1] else cells[:-1])])


def _starts_block(state: StateBlock, line: int, end: int, after: str) -> bool:
    outer, state.parentType = state.parentType, after
    rules = state.md.block.ruler.getRules("paragraph" if after == "paragraph" else "blockquote")
    found = any(rule(state, line, end, True) for rule in rules)
    state.parentType = outer
    return found


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token with each row's cells as written: none is added and none is cut off."""
    line = start + 1
    if line >= end or state.sCount[line] < state.blkIndent or state.is_code_block(line):
        return False
    delimiter = _line(state, line)
    if not _DELIMITER_ROW.fullmatch(delimiter) or not delimiter.strip("-"):
        return False
    if _starts_block(state, line, end, "table") or state.env.get("no table") == state.line:
        return False
    rows = {start: _cells(_line(state, start))}
    if len(rows[start]) != len(_cells(delimiter)):
        state.env["no table"] = state.line  # GitHub tries once in a paragraph
        return False
    if silent:
        return True
    for line in range(start + 2, end + 1):
        if line == end or state.sCount[line] < state.blkIndent or state.is_code_block(line):
            break
        text = _line(state, line)
        if text in ("", "|") or (text[0] != "|" and _ends_table(state, line, end)):
            break
        rows[line] = _cells(text)
        spend(state.env, len(rows[line]))
    token = state.push("table", "table", 0)
    token.map, token.meta = [start, line], {"rows": rows}
    state.line = line
    return True


def _ends_table(state: StateBlock, line: int, end: int) -> bool:
    lone_tag = HTML_SEQUENCES[-1][0].search(_line(state, line))
    return bool(lone_tag) or _starts_block(state, line, end, "table")


def _definitions(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """On GitHub link definitions open a paragraph, which the lines after them continue."""
    if not rules_block.reference(state, start, end, silent):
        return False
    while (line := state.line) < state.lineMax and not state.isEmpty(line):
        lazy = state.is_code_block(line) or state.sCount[line] < 0
        if not lazy and _starts_block(state, line, state.lineMax, "paragraph"):
            break
        indent, state.sCount[line] = state.sCount[line], state.blkIndent
        defined = rules_block.reference(state, line, end, False)
        state.sCount[line] = indent
        if not defined:
            return rules_block.lheading(state, line, end, False) or rules_block.paragraph(
                state, line, end, False
            )
    return True


def _footnote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A container like a list item, whose later lines are indented by four."""
    match = _FOOTNOTE.match(state.src, state.bMarks[start] + state.tShift[start])
    if not match or state.is_code_block(start):
        return False
    if silent:
        return True
    token = state.push("footnote_open", "", 1)
    token.map, token.info = [start, start + 1], match[1].lower()
    state.env["footnotes"].add(token.info)
    before = state.bMarks[start], state.tShift[start], state.sCount[start]
    state.blkIndent += 4
    state.bMarks[start], state.tShift[start], state.sCount[start] = match.end(), 0, state.blkIndent
    state.md.block.tokenize(state, start, end)
    state.blkIndent -= 4
    state.bMarks[start], state.tShift[start], state.sCount[start] = before
    state.push("footnote_close", "", -1)
    return True
