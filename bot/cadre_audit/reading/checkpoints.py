"""Tells which comments are checkpoints to cadre."""

import re
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

from cadre_audit.core.model import Comment
from cadre_audit.core.traits import Traits
from cadre_audit.reading import markdown
from cadre_audit.reading.text import trim, with_lf

MARKER = "cadre-checkpoint v1"
HEADINGS = ("Decisions", "Waiting for the human", "Next, in order")
GRACE = timedelta(minutes=5)

_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d{1,3})\d*+)?Z", re.ASCII)


class Checkpoint(Struct, frozen=True):
    comment: Comment
    position: int  # among the item's comments
    at: datetime  # the marker's time

    def is_postdated(self, now: datetime) -> bool:
        return self.at > (self.comment.created or now) + GRACE


def parse_time(text: str) -> datetime | None:
    """Parses a time as JavaScript does: February 31 is March 3, and 24:00:00 ends the day."""
    if not (match := _TIME.fullmatch(text)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    milliseconds = int((match[7] or "").ljust(3, "0"))
    clock = timedelta(hours=hour, minutes=minute, seconds=second, milliseconds=milliseconds)
    if not (1 <= month <= 12 and 1 <= day <= 31 and minute < 60 and second < 60):
        return None
    if clock > timedelta(days=1):
        return None
    # Years at the ends of the range stay in order, and leave room for arithmetic.
    year = min(max(year, date.min.year + 1), date.max.year - 200)
    return datetime(year, month, 1, tzinfo=UTC) + timedelta(days=day - 1) + clock


def first_line(text: str, traits: Traits) -> str:
    if not traits.html:
        return trim(text.partition("\n")[0])
    from cadre_audit.reading import ado

    return ado.first_line(text)


def marker_time(text: str, traits: Traits) -> datetime | None:
    line = first_line(text, traits)
    return parse_time(line[len(MARKER) + 1 :]) if line.startswith(MARKER + " ") else None


def sections(text: str, traits: Traits) -> dict[str, str]:
    """Gives the text under each heading, by lower-case title."""
    text = with_lf(text)
    if traits.html:
        from cadre_audit.reading import ado

        parts = ado.COMMENT_HEADING.split(text)[1:]
        return {
            trim(ado.decode(tagged or hashed or "")).lower(): below
            for tagged, hashed, below in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        }
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for _, line, fence in markdown.fenced_lines(text):
        title = None if fence and traits.in_files else markdown.heading_title(line)
        if title is None:
            lines.append(line)
        else:
            lines = found.setdefault(title.lower(), [])
    return {title: "\n".join(lines) for title, lines in found.items()}


def missing_headings(text: str, traits: Traits) -> list[str]:
    present = sections(text, traits)
    return [heading for heading in HEADINGS if heading.lower() not in present]


def time_of(text: str, traits: Traits) -> datetime | None:
    """Gives the marker's time, if the text is a whole checkpoint."""
    at = marker_time(text, traits)
    return at if at and not missing_headings(text, traits) else None


def by_owner(comments: tuple[Comment, ...], owner: str, traits: Traits) -> list[Checkpoint]:
    return [
        Checkpoint(comment, position, at)
        for position, comment in enumerate(comments)
        if (comment.author or "").lower() == owner.lower() and (at := time_of(comment.text, traits))
    ]
