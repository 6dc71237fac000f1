"""Picks the record to believe among an item's audit comments, and puts its pages together."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from cadre_audit.audit import our_comments
from cadre_audit.audit.journal import record
from cadre_audit.audit.journal.facts import BodyVersion, Fact
from cadre_audit.audit.journal.record import Record, Told
from cadre_audit.audit.journal.trust import first_owner
from cadre_audit.core import labels
from cadre_audit.core.audit_comment import RECORD_LINE
from cadre_audit.core.config import Config
from cadre_audit.core.model import Comment, Event, Item, Revision

# Any workflow or pipeline can write as these.
_SHARED_IDENTITY = re.compile(r"github-actions\[bot\]|build\\.*")
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)


class Pages(Struct, frozen=True):
    """One identity's audit comments."""

    comments: list[Comment] = []
    by_number: dict[int, tuple[Comment, Record]] = {}  # of copies, the latest

    @property
    def last(self) -> Record | None:
        """The page that ends the record, unless it is gone."""
        found = self.by_number[max(self.by_number)][1] if self.by_number else None
        return found if found and found.until else None

    @property
    def is_whole(self) -> bool:
        return bool(self.last) and max(self.by_number) == len(self.by_number)

    @property
    def facts(self) -> list[Fact]:
        facts: list[Fact] = []
        is_after_gap = False
        for number, (_, page) in sorted(self.by_number.items()):
            is_after_gap |= number > 1 and number - 1 not in self.by_number
            for fact in page.facts:
                if is_after_gap and isinstance(fact, BodyVersion):
                    fact, is_after_gap = replace(fact, after_gap=True), False
                facts.append(fact)
        return facts


class Memory(Struct, frozen=True):
    """What earlier audits knew."""

    own: Pages = Pages()
    facts: list[Fact] = []
    until: datetime | None = None  # a revision before this that is not among the facts was routine
    pardoned_until: datetime | None = None
    told: Told = Told()
    is_lost: bool = False  # someone destroyed the record, or a page of it
    others: list[Comment] = []  # the audit comments of other auditors
    outdated: list[Comment] = []  # those of them that ours replaces


def recall(item: Item, config: Config) -> Memory:
    """Reads the best auditor's record, and then what our own knows beyond it."""
    auditors = _Auditors(item, config)
    own = _pages(auditors.comments.get(auditors.us, []), item)
    best = max(auditors.known, key=auditors.rank, default=auditors.us)
    sources = [own] if best == auditors.us else [_pages(auditors.comments.get(best, []), item), own]

    facts: list[Fact] = []
    until = None
    for pages in sources:
        known = set(facts)
        facts += [f for f in pages.facts if not (until and f.at <= until) and f not in known]
        if pages.is_whole and pages.last:
            until = max(filter(None, (until, pages.last.until)))
    ends = [pages.last for pages in sources if pages.last]
    others = [c for login, each in auditors.comments.items() if login != auditors.us for c in each]
    return Memory(
        own,
        facts,
        until,
        pardoned_until=next((end.pardoned_until for end in ends if end.pardoned_until), None),
        told=ends[-1].told if ends else Told(),
        is_lost=config.comment != "never"
        and (auditors.may_have_lost_a_better(best) if until else auditors.any_was_harmed),
        others=others,
        outdated=[each for each in others if not auditors.outranks_us(each)],
    )


class _Auditors:
    """The accounts whose audit comments count, by lower-case login."""

    def __init__(self, item: Item, config: Config) -> None:
        traits = item.place.traits
        self.us = (item.read_as or "").lower()
        self._listed = {login.lower() for login in config.auditors}
        self._bots = {(each.author or "").lower() for each in item.comments if each.by_bot}
        self._bots |= {(each.actor or "").lower() for each in item.events if each.by_bot}
        self._labelled = {
            (event.actor or "").lower(): event.order
            for event in item.events
            if event.kind == "labeled" and (event.subject or "").lower() in labels.STATUS
        }
        self.comments: dict[str, list[Comment]] = defaultdict(list)
        self.any_was_harmed = False
        # The audit may have run under the token of one of these before it ran under ours.
        people = {login.lower() for login in (*config.trusted, first_owner(item)) if login}
        for comment in item.comments:
            login = self.us if comment.by_us else (comment.author or "").lower()
            is_auditor = comment.by_us or self._is_bot(login)
            is_audit = (is_auditor or login in people) and our_comments.is_audit(comment, traits)
            if is_audit and not record.is_from_a_later_release(comment.text):
                self.comments[login].append(comment)
            if is_auditor:
                self.any_was_harmed |= not our_comments.authors_version(comment)
        deletions = [event for event in item.events if self._takes_an_audit_away(event)]
        self.any_was_harmed |= bool(deletions)
        # Whoever destroys a record must not get to put a weaker one in its place.
        tidiers = {login.lower() for login in (*config.trusted, item.owner or "")}
        bereft = {
            login
            for event in deletions
            if (login := (event.subject or "").lower()) in (self.us, *self._labelled, *self._listed)
            if login == self.us or (event.actor or "").lower() not in tidiers
        }
        self.known = sorted({*self.comments, *bereft})
        self._deletions = [e for e in deletions if (e.actor or "").lower() not in tidiers]

    def may_have_lost_a_better(self, login: str) -> bool:
        """Tells whether an App's comment was deleted since this auditor last wrote."""
        times = (each.edited or each.created for each in self.comments.get(login, ()))
        last = max(filter(None, times), default=_NEVER)
        return login != self.us and any(
            event.at > last and self.rank((event.subject or "").lower())[0] > self.rank(login)[0]
            for event in self._deletions
        )

    def rank(self, login: str) -> tuple[int, bool, int]:
        """Puts an App before the Action, and that before a person's token."""
        level = 1 if _SHARED_IDENTITY.fullmatch(login) else 2 * self._is_bot(login)
        return level, login == self.us, self._labelled.get(login, -1)

    def outranks_us(self, comment: Comment) -> bool:
        return self.rank((comment.author or "").lower())[0] > self.rank(self.us)[0]

    def _is_bot(self, login: str) -> bool:
        return login in self._listed or login in self._bots or login.endswith("[bot]")

    def _takes_an_audit_away(self, event: Event) -> bool:
        author = (event.subject or "").lower()
        is_auditor = self._is_bot(author) or (author == self.us and author in self._labelled)
        is_tidying = event.actor == event.subject and self._is_bot(author)
        return event.kind == "comment-deleted" and is_auditor and not is_tidying


def _pages(comments: Iterable[Comment], item: Item) -> Pages:
    ordered = sorted(comments, key=lambda comment: int(comment.id))
    recorded, unrecorded = {}, {}
    for comment in ordered:
        version = our_comments.authors_version(comment)
        if not (version and version.text):
            continue
        if page := record.decode(version.text):
            recorded[page.page] = comment, page
        elif page := _of_first_release(version.text, _last_sign(version, item)):
            unrecorded[1] = comment, page
    return Pages(ordered, recorded or unrecorded)


def _last_sign(version: Revision, item: Item) -> datetime:
    """Tells when release 0.1.0 last wrote. It put the marker back without touching its comment."""
    marked = (e for e in item.events if (e.kind, e.subject) == ("labeled", labels.MARKER))
    return max([version.at, *(event.at for event in marked if event.actor == version.editor)])


def _of_first_release(text: str, at: datetime) -> Record | None:
    """Makes a record for a comment that has none: all before it was told, and nothing is known."""
    if RECORD_LINE.search(text) or not (verdict := our_comments.first_release_verdict(text)):
        return None
    passed, rules = verdict
    told = Told(until=at, errors=() if passed else tuple(rules))
    return Record(1, until=_NEVER, pardoned_until=at if passed else None, told=told)
