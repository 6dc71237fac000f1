"""What audits take on trust about a live tracker, each tried on the self-test's scratch item."""

import html
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from cadre_audit.app.reconcile import PAUSES_FOR_LAG
from cadre_audit.audit.journal import record
from cadre_audit.core.audit_comment import HEADING, has_heading
from cadre_audit.core.clock import Clock
from cadre_audit.core.errors import AuditError, Gone, Unavailable
from cadre_audit.core.model import (
    Comment,
    DeleteComment,
    EditComment,
    Event,
    Item,
    PostComment,
    Relabel,
    Revision,
)
from cadre_audit.core.quoting import counted, listing, quote, who
from cadre_audit.output import comment as audit_comment
from cadre_audit.output import markup
from cadre_audit.reading import parse_body
from cadre_audit.reading.body import COLUMNS
from cadre_audit.reading.text import with_lf
from cadre_audit.trackers.scratch import Scratch

T = TypeVar("T")
_PAUSES = (0.25, 0.25, 0.5, 1, 2, 4, 4, 4)
_NOTE = "A scratch item of cadre-audit's self-test. It grants nothing, and can be deleted."
_ROW = ("nobody", "nothing & no more", "nowhere", "a < b", "2000-01-01 indefinite")
_HOLDER = "session: none\nhost: none\nsince: none"
# With our real heading, an audit would take the item for an orchestrator that lost its marker.
_NOT_AN_AUDIT = " self-test"


class Broken(AuditError):
    """The assumption does not hold."""


class Untried(AuditError):
    """This token cannot show whether the assumption holds."""


class Trial:
    """One run of the assumptions, in order. Each is a method that returns what it saw or raises."""

    def __init__(self, scratch: Scratch, name: str, person: str, clock: Clock) -> None:
        """`name` is the item's title and its label. `person` is assigned; by default, ourselves."""
        self._scratch, self._tracker = scratch, scratch.tracker
        self._traits = scratch.tracker.place.traits
        self._name, self._person, self._clock = name, person, clock
        self._lags: list[float] = []
        self._never_shown = 0
        self._posted = ""  # our comment, as it was first stored
        self._item: Item  # as last read

    def assumptions(self) -> dict[str, Callable[[], str]]:
        # A history that is withheld fails every later read, so the edits come late.
        return {
            "cadre can read a table and a Holder as they are stored": self._stored_body,
            "A label's events name us": self._label_events,
            "A query for any of several labels finds the item": self._listing,
            "An assignment leaves an event": self._assignment,
            "We know our own comment": self._own_comment,
            "Our heading, mention and record are stored whole": self._stored_comment,
            "A full page of the record fits in a comment": self._full_page,
            "This token can read a comment's versions": self._comment_versions,
            "A deleted comment leaves a trace": self._deletion,
            "This token can read each whole body in the edit history": self._history,
            "Reads show a write sooner than an audit stops waiting": self._lag,
        }

    def body(self, edits: int = 0) -> str:
        purpose = f"{_NOTE} Edits: {edits}."
        if not self._traits.html:
            table = markup.Markdown().table([*COLUMNS], [[*_ROW]])
            return f"## Purpose\n{purpose}\n\n## Ledger\n{table}## Holder\n{_HOLDER}"
        header = "".join(f"<th>{cell}</th>" for cell in COLUMNS)
        row = "".join(f"<td>{html.escape(cell)}</td>" for cell in _ROW)
        return (
            f"<h2>Purpose</h2><p>{purpose}</p>\n<h2>Ledger</h2>\n<table><tr>{header}</tr>\n"
            f"<tr>{row}</tr>\n</table>\n<h2>Holder</h2>\n<pre>{_HOLDER}\n</pre>"
        )

    def first_read(self) -> None:
        self._read("the new item", lambda item: True)

    def _stored_body(self) -> str:
        stored = self._item.body
        found = parse_body(stored, self._traits)
        if self._item.markdown_field:
            raise Broken("The description is stored as Markdown.")
        shown = quote(stored[max(stored.find("Ledger"), 0) :], 500)
        if not found.readable or [row.cells for row in found.rows] != [_ROW]:
            raise Broken(f"It is stored as {shown}")
        return f"It is stored as {shown}" if self._traits.html else "The row came back as written."

    def _label_events(self) -> str:
        self._tracker.write(self._item, Relabel(add=(self._name,)))
        added = self._event("labeled", self._name)
        self._tracker.write(self._item, Relabel(remove=(self._name,)))
        removed = self._event("unlabeled", self._name)
        if self._item.spelling(self._name):
            raise Broken(f"The {self._traits.label_noun} is still there after its removal.")
        for event in (added, removed):
            self._require_us(event.actor, event.by_us)
        return f"It was added and removed by {who(added.actor)}."

    def _listing(self) -> str:
        self._tracker.write(self._item, Relabel(add=(self._name,)))
        self._read("the label", lambda item: item.spelling(self._name))
        any_of = (f"{self._name}-absent", self._name)
        self._wait("the item in the list", lambda: self._scratch.is_listed_under(*any_of))
        return "It has one of the two, and is listed."

    def _assignment(self) -> str:
        login = self._person or self._item.read_as or ""
        if not self._scratch.assign(login):
            raise Untried(f"{who(login)} cannot be assigned. A person's token can show it.")
        event = self._event("assigned", login)
        self._require_us(event.actor, event.by_us)
        return f"{who(event.subject)} was assigned by {who(event.actor)}."

    def _own_comment(self) -> str:
        self._tracker.write(self._item, PostComment(self._audit_comment(record.Record(1))))
        self._read("the comment", self._comments)
        ours = self._comment()
        self._posted = ours.text
        self._require_us(ours.author, ours.by_us)
        return f"It is by {who(ours.author)}, {'a bot' if ours.by_bot else 'a plain account'}."

    def _stored_comment(self) -> str:
        text, mention_id = self._comment().text, self._scratch.mention_id()
        mention = f'data-vss-mention="version:2.0,{mention_id}"' if mention_id else self._mention()
        kept = {
            "the heading": has_heading(text.replace(_NOT_AN_AUDIT, "", 1), self._traits),
            "the mention": mention.lower() in text.lower(),
            "the record": record.decode(text) == record.Record(1),
        }
        if lost := [part for part, is_kept in kept.items() if not is_kept]:
            raise Broken(f"We cannot find {listing(lost)} in {quote(text, 400)}")
        return "All three were read back."

    def _full_page(self) -> str:
        page = record.Record(1, shown=os.urandom(record.PAGE_BYTES))  # which does not compress
        text = self._audit_comment(page)
        self._tracker.write(self._item, EditComment(self._comment().id, text))
        self._read("the edit", lambda item: any(each.edited for each in self._comments(item)))
        sizes = f"{len(text):,} characters went in, and {len(self._comment().text):,} came back"
        if record.decode(self._comment().text) != page:
            raise Broken(f"{sizes}, with no record that we can read.")
        return f"{sizes}."

    def _comment_versions(self) -> str:
        if not (comment := self._comment()).edited:
            raise Untried("No edit of the comment could be read.")
        versions = self._wait("its versions", lambda: self._scratch.versions(comment))
        return self._require_whole(versions, [self._posted, comment.text])

    def _deletion(self) -> str:
        self._tracker.write(self._item, DeleteComment(self._comment().id))
        self._read("the deletion", lambda item: not self._comments(item))
        if not self._traits.keeps_all_history and not self._events("comment-deleted"):
            raise Untried("Deleting our own left none, and one token cannot try another's.")
        event = self._event("comment-deleted", self._item.read_as or "")
        self._require_us(event.actor, event.by_us)
        return f"It was deleted by {who(event.actor)}."

    def _history(self) -> str:
        bodies = [self._item.body]
        for edits in (1, 2):
            self._scratch.edit(self.body(edits))
            bodies.append(self._read("the edit", lambda item: item.body not in bodies).body)
        return self._require_whole(self._item.revisions, bodies)

    def _lag(self) -> str:
        slowest, patience = max(self._lags), sum(PAUSES_FOR_LAG)
        found = f"The slowest of {len(self._lags)} took {slowest:.1f} s, of {patience:g} s allowed."
        if slowest > patience:
            raise Broken(found)
        if self._never_shown:
            raise Untried(f"{found} But {self._never_shown} never showed, which lag would explain.")
        return found

    def _mention(self) -> str:
        out = markup.for_tracker(self._traits)
        return out.mention(self._item.read_as or "", self._scratch.mention_id())

    def _audit_comment(self, page: record.Record) -> str:
        out = markup.for_tracker(self._traits)
        visible = out.heading(HEADING + _NOT_AN_AUDIT) + out.paragraph(self._mention())
        return audit_comment.with_record(visible, record.encode(page), self._traits)

    def _comments(self, item: Item) -> list[Comment]:
        """Finds our comments by their words, as other bots may greet a new issue."""
        return [each for each in item.comments if HEADING + _NOT_AN_AUDIT in each.text[:60]]

    def _comment(self) -> Comment:
        for comment in self._comments(self._item):
            return comment
        raise Untried("There is no comment of ours to try it on.")

    def _events(self, kind: str, subject: str | None = None) -> list[Event]:
        return [
            event
            for event in self._item.events
            if event.kind == kind and subject in (None, (event.subject or "").lower())
        ]

    def _event(self, kind: str, subject: str) -> Event:
        self._read(f"the event `{kind}`", lambda item: self._events(kind, subject.lower()))
        return self._events(kind, subject.lower())[-1]

    def _require_us(self, login: str | None, has_our_id: bool = True) -> None:
        us = self._item.read_as
        if (login or "").lower() != (us or "").lower():
            raise Broken(f"It is put down to {who(login)}, and the token is that of {who(us)}.")
        if not has_our_id:
            raise Broken(f"It is put down to {who(login)}, under another id than the token's.")

    def _require_whole(self, revisions: tuple[Revision, ...], texts: list[str]) -> str:
        stored = [with_lf(each.text or "").strip() for each in revisions]
        if stored != [with_lf(text).strip() for text in texts]:
            starts = listing(quote(text, 30) for text in stored)
            raise Broken(f"It is not the {len(texts)} whole texts in order, but {starts}.")
        for revision in revisions:
            self._require_us(revision.editor, not revision.behind)
        return f"{counted(len(texts), 'whole text')} in order, by {who(revisions[0].editor)}."

    def _read(self, what: str, shows: Callable[[Item], object]) -> Item:
        def look() -> object:
            _, self._item = self._tracker.read(self._scratch.id)
            return shows(self._item)

        self._wait(what, look)
        return self._item

    def _wait(self, what: str, look: Callable[[], T]) -> T:
        """Looks until a write shows, and notes how long that took."""
        start = self._clock.now()
        for pause in (*_PAUSES, None):
            waited = (self._clock.now() - start).total_seconds()
            # A read that lags can miss the item, or have half of an edit.
            with suppress(*((Gone, Unavailable) if pause else ())):
                if found := look():
                    self._lags.append(waited)
                    return found
            self._clock.sleep(pause or 0)
        self._never_shown += 1
        raise Broken(f"Reads did not show {what} within {sum(_PAUSES):g} s.")
