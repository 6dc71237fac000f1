"""`cadre-audit handoff`."""

import getpass
import os
import re

import click

from cadre_audit import labels, targets, trackers
from cadre_audit.errors import AuditError, Changed, ConfigError, Refused, Unavailable
from cadre_audit.model import Item, Peer, PostComment, Relabel
from cadre_audit.quoting import listing, quote
from cadre_audit.reports import markup
from cadre_audit.roster import Roster
from cadre_audit.trackers.protocol import Tracker


@click.command()
@click.argument("ticket", type=click.Path(readable=False))
@click.argument("name")
def handoff(ticket: str, name: str) -> None:
    """Move TICKET to the open orchestrator called NAME."""
    target = targets.resolve(ticket, os.environ)
    if not target.id:
        raise ConfigError("handoff takes one ticket: gh:OWNER/REPO#N, ado:PROJECT#N or its file.")
    tracker = trackers.connect(target.place, target.env)
    roster = tracker.survey([name])[0].roster
    receiver = _open_orchestrator(roster, name)
    mark = _mark_of(receiver, roster, tracker)
    context, item = tracker.read(target.id)
    if item.spelling(labels.MARKER) or item.state != "open" or item.unreadable:
        raise Refused(f"{ticket} is not a live ticket.")

    losing = tuple(each for each in item.marks if roster.named_by(each) != receiver)
    adding = () if len(losing) < len(item.marks) else (mark,)
    to = quote(roster.name_of(receiver) or name)
    if not (losing or adding):
        click.echo(f"{ticket} already belongs to {to}.")
        return
    former = listing(quote(labels.name_in_mark(each) or "") for each in losing) or "nobody"
    record = f"Handed over from {former} to {to} by {quote(context.identity or getpass.getuser())}."
    if target.place.tracker == "local":
        tracker.replace_body(item, _reassigned(item.body, receiver.id, record))
    else:
        _move(tracker, item, adding, losing)
        out = markup.for_tracker(target.place.tracker)
        _record(tracker, item, out.paragraph(out.text(record)).strip())
    click.echo(record)


def _open_orchestrator(roster: Roster, name: str) -> Peer:
    peer = roster.named_by(labels.WORK + name)
    if peer and not peer.closed:
        return peer
    names = listing((quote(roster.name_of(p) or p.id) for p in roster.peers if not p.closed), 10)
    fault = f"{quote(name)} is closed" if peer else f"No orchestrator is called {quote(name)}"
    raise Refused(f"{fault}. Open ones: {names or 'none'}.")


def _mark_of(peer: Peer, roster: Roster, tracker: Tracker) -> str:
    """The spelling that its other tickets have, since cadre lists by one spelling only."""
    in_use = [mark for mark, _ in roster.live_work(peer.id).most_common(1)]
    mark = in_use[0] if in_use else labels.WORK + (roster.name_of(peer) or "")
    kind = tracker.place.tracker
    if kind != "local" and (obstacle := labels.obstacle_to(mark, kind)):
        raise Refused(f"The mark {quote(mark)} cannot be used: {obstacle}.")
    return mark


def _move(tracker: Tracker, item: Item, adding: tuple[str, ...], losing: tuple[str, ...]) -> None:
    """The ticket never carries both marks: ADO swaps them in one write, GitHub needs two."""
    if tracker.place.tracker == "ado" or not (adding and losing):
        tracker.write(item, Relabel(adding, losing))
        return
    try:
        tracker.write(item, Relabel(remove=losing))
        tracker.write(item, Relabel(add=adding))
    except AuditError:
        _, now = tracker.read(item.id)
        if now.spelling(adding[0]):
            return
        if not now.marks:
            tracker.write(now, Relabel(add=losing[:1]))
        raise


def _record(tracker: Tracker, item: Item, text: str) -> None:
    try:
        tracker.write(item, PostComment(text))
    except (Unavailable, Changed):
        _, now = tracker.read(item.id)
        if not any(comment.by_us for comment in now.comments[len(item.comments) :]):
            tracker.write(now, PostComment(text))


def _reassigned(text: str, slug: str, record: str) -> str:
    text, found = re.subn(r"(?m)^work:.*", lambda _: f"work: {slug}", text, count=1)
    return text.rstrip("\n") + ("" if found else f"\nwork: {slug}") + f"\n\n{record}\n"
