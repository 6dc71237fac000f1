"""Joins the history that the tracker kept with the record, which only ever fills its holes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from cadre_audit.audit.journal import states
from cadre_audit.audit.journal.facts import (
    Approval,
    BodyState,
    BodyVersion,
    CommentVersion,
    MarkerChange,
)
from cadre_audit.audit.journal.memory import Memory
from cadre_audit.audit.journal.trust import Trust
from cadre_audit.core import labels
from cadre_audit.core.audit_comment import APPROVE
from cadre_audit.core.model import Item
from cadre_audit.reading import parse_body
from cadre_audit.reading.body import Body
from cadre_audit.reading.text import html_text

_APPROVAL = re.compile(rf"[\s`]*+{APPROVE}\b(.*)".replace(" ", r"\s+"), re.IGNORECASE)
STALE_WINDOW = timedelta(minutes=10)  # how long an agent may hold a copy of the body
_MOST_IDS = 200
V = TypeVar("V", BodyVersion, CommentVersion)


class Step(Struct, frozen=True, eq=False):
    """One edit of the body, together with the erased ones just before it."""

    before: BodyState | None
    erased: tuple[BodyVersion, ...]
    version: BodyVersion
    after: BodyState

    @property
    def suspects(self) -> tuple[BodyVersion, ...]:
        """The versions that may have made a change which shows in this step."""
        return self.version, *self.erased

    @property
    def has_gap(self) -> bool:
        return any(each.after_gap for each in self.suspects)

    @property
    def loses_record(self) -> bool:
        return any(each.record_lost for each in self.suspects)


def approvals(item: Item, memory: Memory) -> list[Approval]:
    """Lists the comments that ask to approve something, whoever wrote them."""
    present = {comment.id for comment in item.comments}
    found = [f for f in memory.facts if isinstance(f, Approval) and f.comment not in present]
    for comment in item.comments:
        start = comment.text[:8000]
        line = _APPROVAL.match(html_text(start) if item.place.traits.html else start)
        is_quoted = "<blockquote" in start.lower().partition("/cadre-audit")[0]
        if line and not is_quoted and (at := comment.edited or comment.created):
            ids = tuple(re.findall(r"\b[0-9a-f]{16,64}\b", line[1].lower())[:_MOST_IDS])
            editors = {comment.editor} if comment.edited else set()
            editors |= {version.editor for version in comment.versions}
            others = tuple(sorted(editors - {comment.author}, key=str))
            found += [Approval(at, comment.author, ids, comment.id, others)] if ids else []
    return sorted(found, key=lambda approval: approval.at)


def bodies(item: Item, today: Body, memory: Memory, trust: Trust) -> list[BodyVersion]:
    traits = item.place.traits
    kept = []
    for revision in item.revisions:
        state = None
        if revision is item.revisions[-1]:
            state = states.of_body(today, traits)
        elif revision.text is not None:
            state = states.of_body(parse_body(revision.text, traits), traits)
        by = trust.least_trusted(revision.editor, revision.behind, revision.at)
        kept.append(BodyVersion(revision.at, by, state, revision.after_gap))
    recorded = [fact for fact in memory.facts if isinstance(fact, BodyVersion)]
    return list(_joined(kept, recorded, memory.until, memory.is_lost))


def edited_comments(item: Item, memory: Memory, trust: Trust) -> list[list[CommentVersion]]:
    """Lists the versions of each comment of an owner's that someone else has edited."""
    traits = item.place.traits
    found: dict[str, list[CommentVersion]] = defaultdict(list)
    for fact in memory.facts:
        if isinstance(fact, CommentVersion):
            found[fact.comment].append(fact)
    for comment in item.comments:
        if comment.versions and trust.was_assigned(comment.author):
            kept = [
                CommentVersion(each.at, each.editor, state, comment.id, each.after_gap)
                for each in comment.versions
                for state in [None if each.text is None else states.of_comment(each.text, traits)]
            ]
            found[comment.id] = list(_joined(kept, found[comment.id], None, is_lost=False))
    return list(found.values())


def marker_changes(item: Item, memory: Memory, trust: Trust) -> list[MarkerChange]:
    """Lists when the marker came and went. Deleting the label itself takes its events along."""
    kept = [
        MarkerChange(event.at, by, event.kind == "labeled", event.by_bot)
        for event in item.events
        if event.kind in ("labeled", "unlabeled") and (event.subject or "").lower() == labels.MARKER
        for by in [trust.least_trusted(event.actor, event.behind, event.at)]
    ]
    times = {change.at for change in kept}
    gone = [f for f in memory.facts if isinstance(f, MarkerChange) and f.at not in times]
    return sorted([*gone, *kept], key=lambda change: change.at)


def _joined(
    kept: Sequence[V], recorded: Sequence[V], until: datetime | None, is_lost: bool
) -> Iterator[V]:
    """Puts recorded versions where kept ones have aged out or were erased."""
    unmatched: dict[datetime, list[V]] = defaultdict(list)
    for version in recorded:
        unmatched[version.at].append(version)

    def take_twin(version: V) -> V | None:
        """Finds a version in the record. Within one second, the text and editor must tell."""
        pool = unmatched[version.at]
        alike = [each for each in pool if version.state and each.state == version.state]
        blank = [each for each in pool if not (each.state and version.state)]
        if twin := min(alike or blank, key=lambda each: each.by != version.by, default=None):
            pool.remove(twin)
        return twin

    twins = {n: take_twin(version) for n, version in enumerate(kept) if version.state}
    twins |= {n: take_twin(version) for n, version in enumerate(kept) if not version.state}
    # The original, which we have twice, shows whether its author has changed their login since.
    renamed = {twin.by: kept[n].by for n, twin in twins.items() if not n and twin and kept[n].by}
    for number, version in enumerate(kept):
        if version.after_gap:
            older = (each for at, pool in unmatched.items() if at <= version.at for each in pool)
            yield from (
                replace(each, by=renamed.get(each.by, each.by) if each.by else None)
                for each in older
            )
        if twin := twins[number]:
            yield replace(
                version,
                state=version.state or twin.state,
                after_gap=version.after_gap and twin.after_gap,
                record_lost=twin.record_lost or (is_lost and version.after_gap),
            )
        elif until and version.state and version.at <= until:
            yield replace(version, after_gap=False)
        elif not (until and version.at < until):  # else it was seen, found routine, and erased
            yield replace(version, record_lost=is_lost and (version.after_gap or not version.state))


def steps(versions: Iterable[BodyVersion]) -> Iterator[Step]:
    """Goes from each version whose text is known to the next."""
    before, erased = None, []
    for version in versions:
        if not version.state:
            erased.append(version)
            continue
        yield Step(before, tuple(erased), version, version.state)
        before, erased = version.state, []
