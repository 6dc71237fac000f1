"""Finds who edited or deleted a comment of the owner's that the agent may have resumed from."""

from collections.abc import Iterable
from datetime import datetime

from cadre_audit.audit.journal.facts import Approval, CommentVersion
from cadre_audit.audit.journal.trust import STILL, Trust, is_same
from cadre_audit.core.model import Act, Entry, Event, Item
from cadre_audit.reading import checkpoints
from cadre_audit.reading.checkpoints import GRACE, Checkpoint


class Comments:
    def __init__(self, item: Item, edited: Iterable[list[CommentVersion]], trust: Trust) -> None:
        self.entries: list[tuple[Entry, bool]] = []  # each with whether it is news
        self.edits: dict[str, list[Act]] = {}  # those that stand, by comment
        self.outsiders: dict[str, str | None] = {}  # whose words are in one, even if approved
        self.deletions: list[Act] = []

        self._item = item
        self._trust = trust
        self._checkpoints: dict[str, list[Checkpoint]] = {}
        present = {comment.id for comment in item.comments}
        for versions in edited:
            unresolved = self._follow(versions)
            # Deleting the comment undoes an edit, unless the agent has built on it.
            is_there = versions[0].comment in present
            if unresolved and (is_there or self._has_checkpoint(versions[0].by, unresolved[0].at)):
                self.edits[versions[0].comment] = unresolved
        events = [event for event in item.events if event.kind == "comment-deleted"]
        gone = [approval for approval in trust.approvals if approval.comment not in present]
        for number, event in enumerate(events):
            if not self._deletes_an_approval(event, events[number:], gone):
                self._judge_deletion(event, number)

    def _follow(self, versions: list[CommentVersion]) -> list[Act]:
        original, *edits = versions
        author, sound = original.by, original.state
        unresolved: list[Act] = []
        for before, version in zip(versions, edits, strict=False):
            at = version.at
            is_trusted = is_same(version.by, author) or self._trust.trusts(version.by, at)
            if unresolved and version.state and version.state == sound:
                # Once the agent has built on the false text, its forger cannot take that back.
                if is_trusted or not self._has_checkpoint(author, unresolved[0].at, at):
                    unresolved = []
                    self.outsiders.pop(original.comment, None)
            elif self._may_have_won(original, [before, version, versions[-1]], at):
                entry = Entry(at=at, by=version.by, trusted=is_trusted, event="checkpoint-edited")
                self.entries.append((entry, not is_trusted))
                act = self._trust.act(("comment", original.comment, version.state), version.by, at)
                if not (is_trusted or self._trust.is_pardoned(act)):
                    self.outsiders[original.comment] = version.by
                    unresolved += [] if self._trust.is_cleared(act) else [act]
            sound = sound if unresolved else version.state
        return unresolved

    def _may_have_won(
        self, original: CommentVersion, versions: list[CommentVersion], at: datetime
    ) -> bool:
        """Tells whether cadre may have resumed from one of these texts, at that time or later."""
        author = original.by
        return self._trust.was_assigned(author, since=at) and any(
            not state
            or (
                state.checkpoint_at
                and not self._is_beaten(author, original.at, at, state.checkpoint_at)
            )
            for state in (version.state for version in versions)
        )

    def _is_beaten(
        self, author: str | None, posted: datetime, at: datetime, marker: datetime
    ) -> bool:
        """Tells whether, by then, a later checkpoint won under every version of cadre."""
        return any(
            posted < (each.comment.created or at) < at and marker <= each.at <= at + GRACE
            for each in reversed(self._by(author))
        )

    def _has_checkpoint(self, author: str | None, after: datetime, until: datetime = STILL) -> bool:
        return any(after < (each.comment.created or after) <= until for each in self._by(author))

    def _by(self, author: str | None) -> list[Checkpoint]:
        if (login := author or "") not in self._checkpoints:
            traits = self._item.place.traits
            self._checkpoints[login] = checkpoints.by_owner(self._item.comments, login, traits)
        return self._checkpoints[login]

    def _deletes_an_approval(self, event: Event, rest: list[Event], gone: list[Approval]) -> bool:
        """Accounts for each approval that is gone by one deletion: a trusted one, if any may be."""
        for approval in gone:
            fitting = [each for each in rest if self._may_delete(each, approval)]
            if event is min(fitting, key=lambda each: not self._is_allowed(each), default=None):
                gone.remove(approval)
                return True
        return False

    def _may_delete(self, event: Event, approval: Approval) -> bool:
        if self._item.place.traits.keeps_all_history:
            return event.posted == approval.at
        # It may have been edited into a checkpoint meanwhile, and a later one built on that.
        is_unused = not self._has_checkpoint(approval.by, approval.at, event.at)
        is_later = event.at >= approval.at and is_same(event.subject, approval.by)
        return is_later and (is_unused or self._is_allowed(event))

    def _is_allowed(self, event: Event) -> bool:
        return is_same(event.actor, event.subject) or self._trust.trusts(event.actor, event.at)

    def _judge_deletion(self, event: Event, number: int) -> None:
        author, at, posted = event.subject, event.at, event.posted
        if self._is_allowed(event) or not self._trust.was_assigned(author, since=at):
            return
        if posted and self._is_beaten(author, posted, at, marker=posted):
            return
        entry = Entry(at=at, by=event.actor, trusted=False, event="checkpoint-deleted")
        self.entries.append((entry, True))
        if not self._trust.is_cleared(
            act := self._trust.act(("deletion", number), event.actor, at)
        ):
            self.deletions.append(act)
