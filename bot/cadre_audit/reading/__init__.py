"""Reads an item as cadre does. It must match cadre exactly, quirks included.

cadre stops at its first fault. We read on, so that every fault can be reported.
"""

from datetime import datetime

from msgspec import Struct

from cadre_audit.core import labels
from cadre_audit.core.model import Item, Summary
from cadre_audit.core.traits import Traits
from cadre_audit.reading import checkpoints, markdown
from cadre_audit.reading.body import Body, Fault
from cadre_audit.reading.checkpoints import Checkpoint


class Reading(Struct, frozen=True):
    body: Body
    checkpoints: list[Checkpoint]  # the owner's, in order of posting, ignored ones included
    winner: Checkpoint | None
    summary: Summary | None  # None is cadre's "unknown"
    last_posted: Checkpoint | None  # the winner to newer versions of cadre

    @property
    def candidates(self) -> list[Checkpoint]:
        """Lists the checkpoints that some version of cadre resumes from."""
        return list(dict.fromkeys(filter(None, (self.winner, self.last_posted))))


def parse_body(text: str, traits: Traits) -> Body:
    if not traits.html:
        return markdown.parse(text)
    from cadre_audit.reading import ado  # its patterns take a while to compile

    return ado.parse(text)


def read(item: Item, now: datetime, session: str | None = None) -> Reading:
    """Reads a whole item. `session` is the one that asks; by default, the Holder's."""
    body = _body_of(item)
    owner = item.owner
    found = checkpoints.by_owner(item.comments, owner, item.place.traits) if owner else []
    horizon = now + checkpoints.GRACE
    winner = max(
        (checkpoint for checkpoint in found if checkpoint.at <= horizon),
        key=lambda checkpoint: (checkpoint.at, checkpoint.position),
        default=None,
    )
    summary = None
    if owner and item.state and labels.MARKER in item.labels and body.readable and body.holder:
        asking = session.lower() if session else body.holder.held_by
        summary = Summary(
            session=body.holder.session,
            checkpoint=winner.comment.id if winner else None,
            ignored=tuple(late.comment.id for late in found if late.at > horizon),
            state="closed" if item.state == "closed" else "open",
            bad_rows=tuple(row.number for row in body.rows if row.is_bad(owner)),
            ended_rows=tuple(row.number for row in body.rows if row.has_ended(asking)),
        )
    last_posted = next((each for each in reversed(found) if not each.is_postdated(now)), None)
    return Reading(body, found, winner, summary, last_posted)


def _body_of(item: Item) -> Body:
    if item.markdown_field:
        return Body(item.body, {}, (Fault("markdown-field"),))
    body = parse_body(item.body, item.place.traits)
    # A local checkpoint starts outside any fence, so only the last can leave one open.
    for last in item.comments[-1:]:
        if last.line and (fence := markdown.open_fence(last.text)):
            faults = (*body.faults, Fault("fence-open", last.line + fence - 1))
            return Body(body.text, body.sections, faults, body.header, body.rows, body.holder)
    return body
