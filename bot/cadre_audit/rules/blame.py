"""Walks the body's revisions once, and blames each ledger row on the one that introduced it.

Only the latest revision is held in parsed form, so memory does not grow with the history.
"""

from collections import Counter
from datetime import datetime, timedelta

from msgspec import Struct

from cadre_audit.model import Revision
from cadre_audit.reading import parse_body
from cadre_audit.reading.body import Body
from cadre_audit.reading.salvage import RowKey, key_of, loose_keys
from cadre_audit.rules.case import Case

STALE_WRITE_WINDOW = timedelta(minutes=10)


class Origin(Struct, frozen=True):
    revision: Revision
    forged: bool = False
    across_erased: bool = False  # `revision` is only one of those that may have added the row
    unknown: bool = False  # the tracker no longer has the revisions that would tell
    revived: bool = False  # a stale write brought it back


class History:
    def __init__(self, case: Case) -> None:
        self.origins: dict[int, Origin] = {}  # by row number in the last readable body
        self.last_readable: Revision | None = None
        self.last_body: Body | None = None
        self.broken_by: Revision | None = None  # the first unreadable revision after that one
        self.meddling: list[Revision] = []  # untrusted edits that did more than forge a row
        self.stale_write: Revision | None = None  # if the Ledger's last change dropped an update

        self._case = case
        self._copies: dict[RowKey, list[Origin]] = {}
        self._prose: int | None = None
        self._erased: list[Revision] = []  # since the last readable revision
        self._smuggled: dict[RowKey, Revision] = {}  # first seen in an unreadable revision
        self._after_gap = False
        # Each earlier state of the Ledger, with the time and number of the change that ended it.
        self._left: dict[int, tuple[datetime, int]] = {}
        self._last_trusted_change = -1

        revisions = case.item.revisions
        for number, revision in enumerate(revisions):
            is_current = number == len(revisions) - 1 and revision.text == case.item.body
            self._visit(number, revision, case.reading.body if is_current else None)
        self._number_origins()

    def _number_origins(self) -> None:
        copies = {key: iter(origins) for key, origins in self._copies.items()}
        for row in self.last_body.rows if self.last_body else ():
            self.origins[row.number] = next(copies[key_of(row)])

    def _visit(self, number: int, revision: Revision, body: Body | None) -> None:
        self._after_gap |= revision.after_gap
        if revision.text is None:
            self._erased.append(revision)
            did_more = True
        elif (body := body or parse_body(revision.text, self._case.tracker)).readable:
            did_more = self._advance(number, revision, body)
        else:
            # Its removals are passed over, but a row that it adds is not the next editor's.
            for key in loose_keys(revision.text, self._case.tracker):
                self._smuggled.setdefault(key, revision)
            self.broken_by = self.broken_by or revision
            did_more = True
        if did_more and number and not self._case.trusts(revision.editor):
            self.meddling.append(revision)

    def _advance(self, number: int, revision: Revision, body: Body) -> bool:
        """Moves to a readable revision. True when it did more than write rows for the owner."""
        before = Counter({key: len(origins) for key, origins in self._copies.items()})
        after = Counter(map(key_of, body.rows))
        added, removed = after - before, before - after
        prose = _prose(body)
        follows_on = self.last_body and not (self._erased or self._after_gap or self.broken_by)
        stale = False
        if added or removed:
            undid = self._undoes_recent_change(number, revision, before, after)
            stale = bool(follows_on and undid and prose != self._prose)
            self.stale_write = revision if stale and self._loses_grant(removed, body) else None

        suspect = self._could_hide_a_revocation(revision)
        self._copies = {
            key: [
                Origin(origin.revision, unknown=True) if suspect and not origin.forged else origin
                for origin in self._copies.get(key, [])[:count]
            ]
            + ([self._origin(key, revision, stale)] * added[key] if key in added else [])
            for key, count in after.items()
        }
        forgeries = sum(count for key, count in added.items() if self._case.is_owner(key[0]))
        did_more = prose != self._prose or forgeries < max(added.total(), removed.total())
        self.last_readable, self.last_body, self.broken_by = revision, body, None
        self._prose, self._erased, self._smuggled, self._after_gap = prose, [], {}, False
        return did_more or bool(self.last_body and suspect)

    def _origin(self, key: RowKey, revision: Revision, stale: bool) -> Origin:
        if self._after_gap:
            return Origin(revision, unknown=True)
        first_seen = self._smuggled.get(key, revision)
        erased = [each for each in self._erased if each.at <= first_seen.at]
        for candidate in (*erased, first_seen):
            if not self._case.trusts(candidate.editor):
                return Origin(candidate, forged=True, across_erased=bool(erased))
        return Origin(first_seen, revived=stale)

    def _could_hide_a_revocation(self, revision: Revision) -> bool:
        """A trusted edit that was erased may have removed a row that an untrusted one put back."""
        trusted = [self._case.trusts(each.editor) for each in (*self._erased, revision)]
        return True in trusted and False in trusted[trusted.index(True) :]

    def _undoes_recent_change(
        self, number: int, revision: Revision, before: Counter[RowKey], after: Counter[RowKey]
    ) -> bool:
        """Undoing only what untrusted people did is a repair, and loses nothing."""
        left = self._left.get(hash(frozenset(after.items())))
        undid = bool(
            left
            and revision.at - left[0] <= STALE_WRITE_WINDOW
            and self._last_trusted_change >= left[1]
        )
        if self.last_body:
            self._left[hash(frozenset(before.items()))] = (revision.at, number)
        if self._case.trusts(revision.editor):
            self._last_trusted_change = number
        return undid

    def _loses_grant(self, removed: Counter[RowKey], body: Body) -> bool:
        """An agent that lets go of the item drops its session's rows in the same write."""
        old = self.last_body
        holder = body.holder.held_by if body.holder else None
        former = old.holder.held_by if old and old.holder else None
        rows = [row for row in old.rows if key_of(row) in removed] if old else []
        return not rows or former in (None, holder) or any(row.session != former for row in rows)


def history(case: Case) -> History:
    return case.derived(History)


def _prose(body: Body) -> int:
    """A fingerprint of everything but the Ledger's rows, whatever its spacing."""
    pieces, start = [], 0
    for row in body.rows:
        pieces.append(body.text[start : row.start])
        start = row.end
    return hash("".join("".join([*pieces, body.text[start:]]).split()))
