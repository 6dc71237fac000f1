"""Walks the body's revisions once, and blames each ledger row on the one that introduced it.

Only the latest readable revision is held in parsed form.
"""

from collections import Counter
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from cadre_audit.model import Revision
from cadre_audit.reading import parse_body, salvage
from cadre_audit.reading.body import Body
from cadre_audit.reading.salvage import RowKey, key_of
from cadre_audit.rules.case import Case
from cadre_audit.rules.stale_writes import WINDOW, LedgerStates


class Origin(Struct, frozen=True):
    revision: Revision
    effective: datetime  # when cadre could first read the row
    forged: bool = False
    across_erased: bool = False  # `revision` is only one of those that may have added the row
    unknown: bool = False  # the tracker no longer has the revisions that would tell
    revived: bool = False  # a stale write brought it back


class Interval(Struct):
    """What happened since the last readable revision."""

    revisions: list[Revision] = []  # each erased or unreadable
    after_gap: bool = False
    unread: dict[RowKey, Revision] = {}  # rows that cadre could not read, by first sighting
    dropped: dict[RowKey, Revision] = {}  # rows that a broken revision took out of its table

    @property
    def erased(self) -> list[Revision]:
        return [revision for revision in self.revisions if revision.text is None]


class History:
    def __init__(self, case: Case) -> None:
        self.last_readable: Revision | None = None
        self.since_readable = Interval()
        self.meddling: list[Revision] = []  # untrusted edits that did more than forge a row
        self.stale_write: Revision | None = None  # if the Ledger's last change dropped an update

        self._case = case
        self._body = Body("", {}, ())
        self._prose: int | None = None
        self._copies: dict[RowKey, list[Origin]] = {}
        self._retracted: dict[RowKey, Origin] = {}  # forged rows that no trusted person removed
        self._all_rows, self._lasting_rows = LedgerStates(), LedgerStates()

        for number, revision in enumerate(case.item.revisions):
            did_more_than_forge = self._visit(revision)
            if did_more_than_forge and number and not case.trusts(revision.editor):
                self.meddling.append(revision)
        copies = {key: iter(origins) for key, origins in self._copies.items()}
        # By row number in the last readable body.
        self.origins = {row.number: next(copies[key_of(row)]) for row in self._body.rows}

    def _visit(self, revision: Revision) -> bool:
        case, interval = self._case, self.since_readable
        interval.after_gap |= revision.after_gap
        if revision.text is not None:
            is_today = revision.text == case.item.body and not case.item.markdown_field
            body = case.reading.body if is_today else parse_body(revision.text, case.tracker)
            if body.readable:
                return self._advance(revision, body)
            # Blame passes over it, but what it did to rows is not the next editor's doing.
            keys = dict.fromkeys(salvage.loose_keys(revision.text, case.tracker), revision)
            for key in keys:
                interval.unread.setdefault(key, revision)
            if salvage.kept_its_shape(revision.text, keys):
                for key in self._copies.keys() - keys.keys():
                    interval.unread.pop(key, None)
                    interval.dropped.setdefault(key, revision)
        interval.revisions.append(revision)
        return True

    def _advance(self, revision: Revision, body: Body) -> bool:
        """Moves to a readable revision. True when it did more than write rows for the owner."""
        interval, trusted = self.since_readable, self._case.trusts(revision.editor)
        before = Counter({key: len(origins) for key, origins in self._copies.items()})
        after = salvage.keys_of(body.rows)
        added, removed = after - before, before - after
        prose = _prose(body)
        elsewhere = prose != self._prose
        revives = False
        if self.last_readable and (added or removed):
            is_comparable = elsewhere and not (interval.erased or interval.after_gap)
            stale = self._all_rows.change(before, after, revision.at, trusted=trusted)
            # A resume also drops ended rows, so the indefinite ones are compared by themselves.
            lasting = salvage.lasting(before), salvage.lasting(after)
            stale_lasting = self._lasting_rows.change(*lasting, revision.at, trusted=trusted)
            revives = is_comparable and (stale or stale_lasting)
            loses = is_comparable and stale and (added or self._drops_a_grant(removed, body))
            self.stale_write = revision if loses else None

        doubtful = self._could_hide_a_revocation(revision)
        copies = {key: self._copies.get(key, [])[:count] for key, count in after.items()}
        for key, kept in copies.items() if interval.revisions else ():
            kept[:] = (self._carried(key, each, revision, elsewhere, doubtful) for each in kept)
        for key, count in added.items():
            retracted = self._retracted.pop(key, None)
            origin = (elsewhere and retracted) or self._introduced(key, revision, revives)
            copies[key] += [origin] * count
        for key in () if trusted else removed:
            if (last := self._copies[key][-1]).forged:
                self._retracted[key] = last

        strays = salvage.unread_keys(body, self._case.tracker)
        self.since_readable = Interval(unread={k: interval.unread.get(k, revision) for k in strays})
        self.last_readable, self._body, self._prose, self._copies = revision, body, prose, copies
        forgeries = sum(count for key, count in added.items() if self._case.is_owner(key[0]))
        return elsewhere or doubtful or forgeries < max(added.total(), removed.total())

    def _introduced(self, key: RowKey, revision: Revision, revives: bool) -> Origin:
        interval = self.since_readable
        if interval.after_gap:
            return Origin(revision, revision.at, unknown=True)
        first_seen = interval.unread.get(key, revision)
        # The rows of an item that began broken are as old as the item.
        effective = revision.at if self.last_readable else first_seen.at
        erased = [each for each in interval.erased if each.at <= first_seen.at]
        for candidate in (*erased, first_seen):
            if not self._case.trusts(candidate.editor):
                return Origin(candidate, effective, forged=True, across_erased=bool(erased))
        return Origin(first_seen, effective, revived=revives)

    def _carried(
        self, key: RowKey, origin: Origin, revision: Revision, elsewhere: bool, doubtful: bool
    ) -> Origin:
        """A row keeps its origin, unless it may have been revoked while we could not see."""
        if origin.forged or origin.revived:
            return origin
        revocation = self.since_readable.dropped.get(key)
        if revocation and self._case.trusts(revocation.editor):
            again = self._introduced(
                key, revision, elsewhere and revision.at - revocation.at <= WINDOW
            )
            return again if again.forged or again.revived else origin
        return replace(origin, unknown=True) if doubtful else origin

    def _could_hide_a_revocation(self, revision: Revision) -> bool:
        """A trusted edit that was erased may have removed a row that an untrusted one put back."""
        was_erased = False
        for each in (*self.since_readable.revisions, revision):
            if self._case.trusts(each.editor):
                was_erased |= each.text is None
            elif was_erased:
                return True
        return False

    def _drops_a_grant(self, removed: Counter[RowKey], body: Body) -> bool:
        """An agent that lets go of the item drops its session's rows in the same write."""
        former, holder = (each.holder and each.holder.held_by for each in (self._body, body))
        return any(
            row.grants(self._case.owner or "") and not (former and row.session == former != holder)
            for row in self._body.rows
            if key_of(row) in removed
        )


def history(case: Case) -> History:
    return case.derived(History)


def _prose(body: Body) -> int:
    """A fingerprint of everything but the Ledger's rows, whatever its spacing."""
    return hash("".join(body.without(body.rows).split()))
