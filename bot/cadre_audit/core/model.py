"""Frozen values: what a tracker holds, what we make of it, and what we write back.

People are logins (on ADO, unique names). A GitHub bot's login ends in `[bot]`, and a deleted
account is None. Times are aware. Lists run from oldest to newest.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from cadre_audit.core import labels
from cadre_audit.core.traits import TRAITS, TrackerKind, Traits

# "resolved" is ADO's: still open for an orchestrator, no longer live for a ticket.
State = Literal["open", "resolved", "closed"]
Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = get_args(Level)  # the gravest first
Kind = Literal["orchestrator", "ticket"]
EventKind = Literal[
    "labeled",
    "unlabeled",
    "assigned",
    "unassigned",
    "renamed",
    "comment-deleted",
    "closed",
    "reopened",
]
EntryKind = Literal[
    "granted",
    "removed",
    "owner-changed",
    "edited",
    "checkpoint-edited",
    "checkpoint-deleted",
    "stopped",
    "restarted",
    "approved",
]


class Place(Struct, frozen=True):
    """Where names resolve: OWNER/REPO, an ADO project, or the path of a .cadre folder.

    A draft's place has no name.
    """

    tracker: TrackerKind
    name: str

    @property
    def traits(self) -> Traits:
        return TRAITS[self.tracker]

    @property
    def owner(self) -> "Place":
        """The place of all the repositories that have this one's owner."""
        return Place(self.tracker, self.name.partition("/")[0])

    @property
    def is_draft(self) -> bool:
        return not self.name

    @property
    def has_files(self) -> bool:
        return self.traits.in_files or self.is_draft

    def target(self, item_id: str | None = None) -> str:
        """Words this place, or one item of it, as `check` takes it."""
        return self.traits.prefix + self.name + (f"#{item_id}" if item_id else "")


class Revision(Struct, frozen=True, kw_only=True):
    """A whole body or comment, as one edit left it."""

    text: str | None  # None when it was erased
    editor: str | None
    at: datetime
    url: str | None = None
    after_gap: bool = False  # the tracker no longer has the revisions just before this one
    behind: str | None = None  # ADO: who really made the call, if that is not the editor


class Comment(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    author: str | None
    created: datetime | None = None  # a local checkpoint has no time of posting
    edited: datetime | None = None
    editor: str | None = None
    url: str | None = None
    line: int | None = None  # where a local checkpoint starts in its file
    by_us: bool = False
    by_bot: bool = False
    by_stranger: bool = False
    hidden: bool = False  # GitHub shows it folded away
    # The original first and today's text last. Empty when only its author ever edited it, and for
    # an audit comment whose author made the latest edit.
    versions: tuple[Revision, ...] = ()


class Event(Struct, frozen=True, kw_only=True):
    """One change in an item's timeline.

    `subject` is the label, the assignee, the former title or the deleted comment's author.

    A ticket is "closed" when it stops being live, and "reopened" when it is live again.
    """

    kind: EventKind
    at: datetime
    order: int  # grows with time; equal where the tracker cannot tell which came first
    actor: str | None
    subject: str | None = None
    by_us: bool = False
    by_bot: bool = False
    behind: str | None = None  # as in a revision
    posted: datetime | None = None  # when the deleted comment was posted, if the tracker says


class Outline(Struct, frozen=True, kw_only=True):
    """What a list of items says about one of them."""

    place: Place
    id: str
    url: str | None = None  # for a file, its path
    title: str
    state: State | None  # None when the tracker's word for it is not one that cadre knows
    labels: tuple[str, ...] = ()

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label.lower().startswith(labels.WORK))

    @property
    def names(self) -> list[str]:
        """Its own name, and those in its marks."""
        names = (labels.intended_name(self.title), *map(labels.name_in_mark, self.marks))
        return [name for name in names if name is not None]

    def spelling(self, label: str) -> str | None:
        """Gives the label as this item carries it, in whatever letter case."""
        return next((own for own in self.labels if own.lower() == label.lower()), None)


class Item(Outline, frozen=True, kw_only=True):
    """An issue, a work item or a file, read whole."""

    body: str = ""
    author: str | None = None
    assignees: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    events: tuple[Event, ...] = ()
    revisions: tuple[Revision, ...] = ()  # the original first and today's body last
    mentions: dict[str, str] = {}  # ADO: each assignee ever, by lower-case login, and their id
    read_as: str | None = None  # the login that our token has
    markdown_field: bool = False  # ADO: the description was switched to Markdown
    unreadable: str | None = None  # local: why cadre can make nothing of the file
    read_only: str | None = None  # why no write can succeed, such as an archived repository
    version: str = ""  # the tracker's own token for "unchanged since this read"

    @property
    def former_marks(self) -> list[str]:
        removed = (event.subject or "" for event in self.events if event.kind == "unlabeled")
        return [label for label in removed if labels.name_in_mark(label)]

    @property
    def former_names(self) -> list[str]:
        titles = (event.subject or "" for event in self.events if event.kind == "renamed")
        return list(filter(None, map(labels.intended_name, titles)))

    @property
    def names(self) -> list[str]:
        """With its former names too, which tickets may still carry."""
        return [*super().names, *self.former_names]

    @property
    def owner(self) -> str | None:
        return self.assignees[0] if len(self.assignees) == 1 else None


class Peer(Struct, frozen=True, kw_only=True):
    """An orchestrator, as much of it as other items' rules need."""

    id: str
    title: str
    closed: bool
    owner: str | None = None
    mention: str | None = None  # ADO: the owner's identity id, which a mention needs
    url: str | None = None
    # From when to when it was closed before. Known only for the rivals on a ticket read whole.
    closings: tuple[tuple[datetime, datetime], ...] = ()


class Act(Struct, frozen=True):
    """One change that a trusted person can approve."""

    id: str
    at: datetime
    by: str | None


class Finding(Struct, frozen=True, kw_only=True):
    """One thing that a rule found.

    `message` and `fix` are our own words, with users' text only inside `quoting.quote`.
    """

    rule: str
    level: Level
    message: str
    fix: str
    line: int | None = None
    rows: tuple[int, ...] = ()  # ledger row numbers
    url: str | None = None  # a comment or a revision
    excerpt: str | None = None  # the line at fault, safe to print
    fixable: bool = False  # `cadre-audit fix` repairs it
    id: str | None = None  # what a trusted person names to approve it
    by: str | None = None  # who brought it about, where history tells


class PostComment(Struct, frozen=True, tag="post-comment", tag_field="write"):
    text: str


class EditComment(Struct, frozen=True, tag="edit-comment", tag_field="write"):
    id: str
    text: str


class DeleteComment(Struct, frozen=True, tag="delete-comment", tag_field="write"):
    id: str


class Relabel(Struct, frozen=True, tag="relabel", tag_field="write"):
    """A write that adds and removes labels.

    All label changes at once, since each ADO write can fail the agent's own. Adds go first.
    """

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


Write = PostComment | EditComment | DeleteComment | Relabel


class Summary(Struct, frozen=True, kw_only=True):
    """cadre's reading of an item that it can read."""

    session: str
    checkpoint: str | None
    ignored: tuple[str, ...]
    state: Literal["open", "closed"]
    bad_rows: tuple[int, ...]
    ended_rows: tuple[int, ...]


class Grant(Struct, frozen=True, kw_only=True):
    row: int
    action: str
    where: str
    scope: str
    when: str
    written_by: str | None = None
    written_at: datetime | None = None
    doubts: tuple[str, ...] = ()  # the rules that fail on it; cadre honours it all the same
    ended: bool = False  # it is for a session that does not hold the item


class Terms(Struct, frozen=True):
    """What a row of the Ledger allows."""

    action: str
    where: str
    scope: str
    when: str


class Entry(Struct, frozen=True, kw_only=True):
    """One line of an orchestrator's log: who did what, and when."""

    at: datetime
    by: str | None  # None when unknown
    trusted: bool
    event: EntryKind
    row: Terms | None = None  # for "granted" and "removed"
    detail: str = ""  # the new owner, the approved ids, or the part that was edited


class Progress(Struct, frozen=True, kw_only=True):
    """The winning checkpoint."""

    at: datetime
    url: str | None
    questions: tuple[str, ...]  # open, under "Waiting for the human", each as safe Markdown


class Claimant(Struct, frozen=True):
    """An orchestrator whose mark a ticket has, or once had."""

    id: str
    owner: str | None
    live_work: int | None  # None when this read did not count it


class Report(Struct, frozen=True, kw_only=True):
    place: Place
    id: str
    kind: Kind
    title: str
    url: str | None
    closed: bool
    findings: tuple[Finding, ...]  # errors first
    owner: str | None = None
    reading: Summary | None = None
    holder: str | None = None  # the session that holds it
    progress: Progress | None = None
    marked: bool = True  # without its marker, cadre's grant check refuses every row
    grants: tuple[Grant, ...] = ()
    log: tuple[Entry, ...] = ()
    live_work: int = 0
    claimants: tuple[Claimant, ...] = ()  # of a ticket
    writes: tuple[Write, ...] = ()
    refusals: tuple[str, ...] = ()  # why a planned write was not made
    look_again: datetime | None = None  # when time alone will change the verdict

    @property
    def grants_in_force(self) -> tuple[Grant, ...]:
        return self.grants if self.marked else ()

    @property
    def failed_rules(self) -> list[str]:
        return sorted({finding.rule for finding in self.findings if finding.level == "error"})

    @property
    def status(self) -> Literal["pass", "fail"]:
        return "fail" if self.failed_rules else "pass"


def count_levels(reports: Iterable[Report]) -> Counter[Level]:
    return Counter(finding.level for report in reports for finding in report.findings)


class Failure(Struct, frozen=True):
    """An item, or with no id a whole place, that could not be audited."""

    place: Place
    id: str | None
    reason: str
