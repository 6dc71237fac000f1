"""Which parts of history are worth a request of their own, on any tracker. Pure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from msgspec.structs import replace

from cadre_audit.core import labels
from cadre_audit.core.audit_comment import HEADING, has_heading
from cadre_audit.core.errors import Gone, Unavailable
from cadre_audit.core.model import Comment, Item, Outline, Peer, Revision
from cadre_audit.core.roster import Roster
from cadre_audit.reading.text import html_text


def edited_comments(item: Item) -> list[Comment]:
    """The edited comments whose earlier versions could change the verdict."""
    traits = item.place.traits
    assigned = (e.subject for e in item.events if e.kind in ("assigned", "unassigned"))
    owners = {login.lower() for login in (*item.assignees, *assigned) if login}

    def matters(comment: Comment) -> bool:
        if has_heading(comment.text, traits):
            return comment.editor != comment.author
        if comment.by_us or comment.by_bot or (comment.author or "").lower() in owners:
            return True
        text = html_text(comment.text) if traits.html else comment.text
        return text.lstrip().startswith(f"/{HEADING}")

    return [comment for comment in item.comments if comment.edited and matters(comment)]


def only_by_author(comment: Comment, editors: Iterable[str | None]) -> bool:
    """Whether this history shows that nobody else edited the comment. An empty one does not."""
    return comment.author is not None and {*editors} == {comment.editor} == {comment.author}


def with_versions(item: Item, versions: Mapping[str, tuple[Revision, ...]]) -> Item:
    """Gives the comments their earlier versions, which `versions` holds by comment id."""
    comments = (
        replace(c, versions=versions[c.id]) if c.id in versions else c for c in item.comments
    )
    return replace(item, comments=tuple(comments))


def rivals(roster: Roster, items: Iterable[Outline]) -> list[Peer]:
    """The orchestrators that are named on a ticket with two or more marks."""
    marks = (mark for item in items if len(item.marks) > 1 for mark in item.marks)
    named = (peer for mark in marks for peer in roster.alike(labels.name_in_mark(mark) or ""))
    return list(dict.fromkeys(named))


@contextmanager
def looking_at_rivals() -> Iterator[None]:
    """Keeps a rival's `Gone` from being taken for the ticket's."""
    try:
        yield
    except Gone:
        raise Unavailable("An orchestrator that a ticket names left while it was read.") from None


def closings(states: Sequence[tuple[datetime, bool]]) -> tuple[tuple[datetime, datetime], ...]:
    """From when to when an item was closed, given whether it was closed after each change."""
    spans, since = [], None
    for at, closed in states:
        if closed:
            since = since or at
        elif since:
            spans.append((since, at))
            since = None
    return tuple(spans)
