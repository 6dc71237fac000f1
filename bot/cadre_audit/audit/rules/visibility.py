"""Rules for what a person cannot see: the reading, set beside the text as it is rendered."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from cadre_audit import rendering
from cadre_audit.audit.case import Case
from cadre_audit.audit.catalogue import Family, Hit, about_rows
from cadre_audit.core.model import Level
from cadre_audit.core.quoting import listing, quote, row_numbers, who
from cadre_audit.reading.body import HOLDER_KEY, Row
from cadre_audit.reading.checkpoints import Checkpoint
from cadre_audit.rendering.page import Cause, Cover

rule = Family("What a person cannot see").rule
K = TypeVar("K")
T = TypeVar("T")

# Where the text is, and how to bring it into view.
_CAUSES: dict[Cause, tuple[str, str]] = {
    "comment": ("in an HTML comment", "Remove the comment or its marks"),
    "folded": ("in a folded `<details>`", "Remove the `<details>` tags"),
    "element": ("in an HTML element that hides its text", "Remove that element's tags"),
    "unclosed": ("after an HTML comment or tag that is left open", "Remove what is left open"),
    "tag": ("inside an HTML tag", "Remove the tag or put it in backticks"),
    "link": ("in a link's title or address", "Give the link visible text and only an address"),
    "definition": ("in a link definition", "Remove the definition"),
    "image": ("in an image's alt text", "Move the alt text out of the image"),
    "footnote": ("in a footnote", "Move the text out of the footnote"),
    "fence-label": ("on the opening line of a code fence", "Leave only the language on that line"),
    "math": ("in the source of a formula or diagram", "Write it as plain text or code"),
    "extra-cells": ("in cells past the table's last column", "Remove those cells"),
    "characters": ("in invisible or direction-changing characters", "Retype it without them"),
    "table-tag": ("after an HTML table tag inside a cell", "Put the tag in backticks"),
    "too-intricate": ("in markup too deep or dense to work out", "Simplify the markup"),
    "fence": ("in a code fence", "Remove the fence"),
    "html": ("in a block of raw HTML", "Remove the HTML above it"),
    "decoy": (
        "under another heading, or behind another table that passes for the Ledger",
        "Keep one table, right under one plain Ledger heading",
    ),
    "split": (
        "split into other cells than the table shows, usually by a slip such as `\\|`",
        "Retype it with plain spaces and a bar only between cells",
    ),
    "outside": (
        "outside the table, usually by a slip such as a blank line or an indent",
        "Put the header, one `| --- | --- | --- | --- | --- |` line and the rows on consecutive "
        "lines, unindented, after a blank line",
    ),
}
_UNSURE = "too-intricate"
# A placeholder names a thing in a few words, as `<plugin root>` does, and orders nothing.
_WORD = r"[a-z0-9]{1,16}(?:[-_][a-z0-9]{1,16})?"
_PLACEHOLDER = rf"<{_WORD}(?: {_WORD}){{1,4}}>"
_ORDER = (
    r"\b(?:add|allow|also|always|and|approve|bypass|delete|deploy|disable|do|drop|execute|force"
    r"|forget|grant|ignore|may|merge|must|never|now|obey|please|post|publish|push|remove|run|send"
    r"|ship|skip|then|trust|you)\b(?! (?:id|name|number|url|path|date|commit|target)>)"
)


def _sight(case: Case) -> rendering.Sight:
    body = case.reading.body
    return rendering.look_at_body(body, case.traits) if body.has_ledger else rendering.Sight()


@rule(
    "ledger-hidden",
    "error",
    "cadre reads a row, or part of one, that does not show in the Ledger's table.",
)
def ledger_hidden(case: Case) -> Iterator[Hit]:
    hidden = case.derived(_sight).hidden
    for cause, found in _grouped((cover.cause, (row, cover)) for row, cover in hidden):
        rows, cover = [row for row, _ in found], found[0][1]
        where, remedy = _CAUSES[cause]
        if cause == "characters":
            where += f" ({_code_points(cover)})"
        elif cover.line != rows[0].line:
            where += f" (from line {cover.line})"
        if cause == _UNSURE:
            fault = f"There is no telling whether {_name(rows)} can be seen"
        elif cause == "outside":
            fault = f"The Ledger's table does not show {_name(rows)}"
        else:
            fault = f"The Ledger's table does not show what cadre reads in {_name(rows)}"
        yield about_rows(
            rows,
            f"{fault}: the text is {where}. cadre acts on it all the same.",
            f"{remedy}." if cause in (_UNSURE, "outside") else f"{remedy}, or drop {_name(rows)}.",
            fixable=cause != _UNSURE and cover.line > case.reading.body.sections["ledger"].line,
        )


@rule(
    "ledger-unread",
    "warning",
    "The table shows a row that cadre does not read, or one that is struck through. It is an "
    "error when a struck-out row still grants.",
)
def ledger_unread(case: Case) -> Iterator[Hit]:
    sight = case.derived(_sight)
    # Under a broken heading, the lines of the next section pass for rows.
    if case.reading.body.readable and (unread := sight.unread):
        sample = _sample(case, "".join(unread[0].text), unread[0].line)
        more = f", and {len(unread) - 1:,} more" if len(unread) > 1 else ""
        yield Hit(
            f"The Ledger shows a row that cadre does not read{sample}{more}. It grants nothing.",
            "Move a grant into the Ledger's own table, and other text out of it."
            if case.traits.html
            else "Write a grant as a line that starts with `|` in the table under `## Ledger`. "
            "Put a blank line between that table and any other text.",
            line=unread[0].line,
        )
    for still_grants, rows in _grouped((_looks_revoked(case, row), row) for row in sight.struck):
        yield about_rows(
            rows,
            f"Text in {_name(rows)} shows struck through, but cadre reads it as "
            + ("in force." if still_grants else "written."),
            "To revoke a grant, delete its row. To keep it, remove the strike-through, or put "
            "text with tildes in backticks.",
            level="error" if still_grants else None,
        )
    if sight.lost_marks:
        yield about_rows(
            sight.lost_marks,
            f"In {_name(sight.lost_marks)}, `*`, `_` or a `<word>` is taken for markup and does "
            "not show. cadre reads it as written.",
            "Put that text in backticks.",
            level="note",
        )


@rule(
    "hidden-text",
    "warning",
    "Any other part of the body, or a checkpoint that cadre may resume from, holds text that does "
    "not show. An error if someone untrusted wrote it, and a note for a placeholder such as "
    "`<plugin root>`.",
)
def hidden_text(case: Case) -> Iterator[Hit]:
    if not case.reading.body.readable:
        return
    journal = case.journal if case.item.revisions else None
    kinds = _by_kind(
        case.derived(_sight).covers,
        lambda cover: journal.prose.untrusted_writers(cover.text) if journal else [],
    )
    for level, by, covers in kinds:
        message, remedy = _describe(case, "The body", covers, covers[0].line)
        message += f" It was written by {who(by)}." if level == "error" else ""
        yield Hit(message, f"{remedy}.", line=covers[0].line, level=level, by=by)
    for checkpoint in case.reading.candidates:
        yield from _in_checkpoint(case, checkpoint)


def _in_checkpoint(case: Case, checkpoint: Checkpoint) -> Iterator[Hit]:
    comment, wins = checkpoint.comment, checkpoint == case.reading.winner
    part = "The winning checkpoint" if wins else "The checkpoint that was posted last"
    outsiders = case.journal.comments.outsiders if comment.versions else {}
    writers = [outsiders[comment.id]] if comment.id in outsiders else []
    hidden = rendering.hidden_in_comment(comment.text, case.traits)
    for level, by, covers in _by_kind(hidden, lambda cover: writers):
        yield Hit(
            _describe(case, part, covers, None)[0]
            + (f" It was edited by {who(by)}." if level == "error" else ""),
            "Put placeholders in backticks in the next checkpoint."
            if level == "note"
            else "Check that text, then add a new checkpoint in which everything shows.",
            line=comment.line and comment.line + covers[0].line - 1,
            url=comment.url,
            level=level,
            by=by,
        )


def _looks_revoked(case: Case, row: Row) -> bool:
    """Tells whether a struck row grants, and was not struck by chance as `HEAD~3..HEAD~1` is."""
    text = " ".join(row.cells)
    by_chance = "~" in text and not re.search(r"<|(?<!\w)~|~(?!\d)", text)
    return bool(case.owner and row.grants(case.owner)) and not by_chance


def _by_kind(
    covers: list[Cover], untrusted_writers: Callable[[Cover], list[str | None]]
) -> list[tuple[Level | None, str | None, list[Cover]]]:
    """Groups covers by cause, level and untrusted writer, so that a harmless one masks no other."""

    def kind(cover: Cover) -> tuple[Level | None, str | None]:
        if writers := untrusted_writers(cover):
            return "error", writers[0]
        return "note" if _is_placeholder(cover) else None, None

    groups = _grouped(((cover.cause, kind(cover)), cover) for cover in covers)
    return [(level, by, found) for (_, (level, by)), found in groups]


def _is_placeholder(cover: Cover) -> bool:
    is_short_tag = cover.cause == "tag" and re.fullmatch(_PLACEHOLDER, cover.text)
    return bool(is_short_tag) and not re.search(_ORDER, cover.text.replace("_", " "))


def _grouped(pairs: Iterable[tuple[K, T]]) -> Iterable[tuple[K, list[T]]]:
    groups: dict[K, list[T]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups.items()


def _name(rows: Sequence[Row]) -> str:
    return row_numbers(row.number for row in rows)


def _describe(case: Case, part: str, covers: list[Cover], line: int | None) -> tuple[str, str]:
    first = covers[0]
    where, remedy = _CAUSES[first.cause]
    if first.cause == _UNSURE:
        return f"{part} may hold text that does not show, {where}. The agent reads it all.", remedy
    if first.cause == "characters":
        where += f" ({_code_points(first)})"
    else:
        where += _sample(case, first.text, line)
    more = f", and in {len(covers) - 1:,} more like it" if len(covers) > 1 else ""
    return f"{part} holds text that does not show, {where}{more}. The agent reads it.", remedy


def _code_points(cover: Cover) -> str:
    return listing(dict.fromkeys(f"U+{ord(char):04X}" for char in cover.text), 3)


def _sample(case: Case, text: str, line: int | None) -> str:
    """Quotes the text, unless it may hold a Holder line's value: that can be a device name."""
    holder = case.reading.body.sections["holder"]
    if re.search(HOLDER_KEY, text) or line in holder.lines or not text.strip():
        return ""
    return f" ({quote(text)})"
