"""From an item as it was read to the writes that it needs. Pure."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from cadre_audit import labels, receipts, signature
from cadre_audit.audit import audit
from cadre_audit.model import (
    Comment,
    DeleteComment,
    EditComment,
    Item,
    PostComment,
    Relabel,
    Report,
    Write,
)
from cadre_audit.reports import comment
from cadre_audit.rules import claims
from cadre_audit.rules.case import Case
from cadre_audit.standing import is_orchestrator


class Plan(Struct, frozen=True):
    report: Report  # of the item as it was read, with the writes
    not_before: datetime | None = None  # a handover may be under way: write nothing until then
    related: tuple[str, ...] = ()  # other items whose findings depend on this one
    concerns_us: bool = True
    read_only: str | None = None  # why there are no writes


def plan(case: Case, *, just_removed: tuple[str, ...] = (), yield_to_bots: bool = False) -> Plan:
    """`just_removed` are the marks that this run took off the ticket, first claim first."""
    item = case.item
    if is_orchestrator(case):
        report = audit(case, "orchestrator")
        writes = [] if item.read_only else _for_orchestrator(case, report)
        planned = Plan(replace(report, writes=tuple(writes)))
    else:
        planned = _for_ticket(case, just_removed)
    writes = [] if item.read_only else list(planned.report.writes)
    if yield_to_bots and any(_is_bots_audit(each, item) for each in item.comments):
        # A mark never goes without the comment that tells its owner.
        is_ticket = planned.report.kind == "ticket"
        writes = [write for write in writes if isinstance(write, Relabel) and not is_ticket]
    report = replace(planned.report, writes=tuple(writes))
    return replace(planned, report=report, read_only=item.read_only)


def _for_orchestrator(case: Case, report: Report) -> list[Write]:
    """The label and the comment describe the item as our writes leave it."""
    item, config = case.item, case.config
    marker: tuple[str, ...] = ()
    can_add = not item.spelling(labels.MARKER) and case.roster.marker == labels.MARKER
    if can_add and config.enforce and config.rules.get("marker") != "off":
        marker = (labels.MARKER,)
        case = Case(replace(item, labels=item.labels + marker), case.roster, config, case.now)
        report = audit(case, "orchestrator")
    status = labels.FAIL if report.failed_rules else labels.PASS
    return _relabel(item, status, add=marker) + _report_in_comment(case, report)


def _report_in_comment(case: Case, report: Report) -> list[Write]:
    ours = signature.our_comments(case.item)
    clean = all(finding.level == "note" for finding in report.findings)
    if case.config.comment == "never" or (case.config.comment == "on-findings" and clean):
        return _delete(ours)
    if not ours:
        quiet = report.closed and not report.failed_rules
        return [] if quiet else [PostComment(comment.for_orchestrator(report))]
    news, is_fresh = receipts.news(case, report, ours[-1])
    known = comment.rules_in_verdict(ours[-1].text, case.tracker)
    # A verdict line that someone else edited does not show what the owner has been told.
    if signature.is_tampered(ours[-1]) and not case.item.spelling(labels.FAIL):
        known = set()
    gained = not known.issuperset(report.failed_rules)
    return _say(case, comment.for_orchestrator(report, news), anew=is_fresh or gained)


def _for_ticket(case: Case, just_removed: tuple[str, ...]) -> Plan:
    item, config = case.item, case.config
    report = audit(case, "ticket")
    failed = set(report.failed_rules)
    conflict = case.derived(claims.conflict) if "work-conflict" in failed else None
    losing = conflict.losing_marks if conflict and config.enforce and not conflict.obstacle else ()
    if losing:
        failed = set(_after_removing(case, losing).failed_rules)

    writes: list[Write] = []
    not_before = None
    if conflict:
        if config.comment != "never":
            text = comment.for_ticket(report, conflict, config.handover_seconds)
            writes += _say(case, text, anew=_is_new_conflict(case, conflict, losing))
        if conflict.began and config.handover_seconds:
            settled = conflict.began + timedelta(seconds=config.handover_seconds)
            not_before = None if case.is_past(settled) else settled
    else:
        # A conflict's comment stays as the record. An orchestrator's goes when it is released.
        ours = signature.our_comments(item)
        records = [
            c for c in ours if "work-conflict" in comment.rules_in_verdict(c.text, case.tracker)
        ]
        writes += _delete([each for each in ours if each not in records[-1:]])

    # With no claim left, a person's handover crossed our removal.
    crossed = item.state == "open" and not claims.live_claims(case)
    put_back = (just_removed[:1] or claims.crossed_removal(item)) if crossed else ()
    writes += _relabel(item, labels.FAIL if failed else None, add=put_back, remove=losing)
    return Plan(
        replace(report, writes=tuple(writes), look_again=case.next_change),
        not_before,
        _retired_claimants(case),
        concerns_us=bool(item.marks or report.findings or writes),
    )


def _after_removing(case: Case, marks: tuple[str, ...]) -> Report:
    left = replace(case.item, labels=tuple(each for each in case.item.labels if each not in marks))
    return audit(Case(left, case.roster, case.config, case.now), "ticket")


def _is_new_conflict(case: Case, conflict: claims.Conflict, losing: tuple[str, ...]) -> bool:
    ours = signature.our_comments(case.item)
    if not (ours and (posted := ours[-1].created)):
        return True
    # Times are in whole seconds, but a removal since the comment ended the conflict it was about.
    was_settled = any(at >= posted for mark in losing for at in claims.removals(case, mark))
    began = conflict.began or posted
    return began > posted or (began == posted and was_settled)


def _retired_claimants(case: Case) -> tuple[str, ...]:
    """A closed orchestrator's `work-retired` changes as this ticket comes and goes."""
    former = (event.subject or "" for event in case.item.events if event.kind == "unlabeled")
    marks = (mark for mark in (*case.item.marks, *former) if labels.name_in_mark(mark))
    peers = (case.roster.named_by(mark) for mark in marks)
    return tuple(dict.fromkeys(peer.id for peer in peers if peer and peer.closed))


def _say(case: Case, text: str, *, anew: bool) -> list[Write]:
    """Leaves one comment with this text. Only a new comment notifies anyone."""
    ours = signature.our_comments(case.item)
    if anew or not ours:
        return [PostComment(text), *_delete(ours)]
    *copies, standing = ours
    intact = signature.says(standing, text, case.tracker)
    return [*([] if intact else [EditComment(standing.id, text)]), *_delete(copies)]


def _delete(comments: list[Comment]) -> list[Write]:
    return [DeleteComment(each.id) for each in comments]


def _relabel(
    item: Item, status: str | None, *, add: tuple[str, ...] = (), remove: tuple[str, ...] = ()
) -> list[Write]:
    add += (status,) if status and not item.spelling(status) else ()
    remove += tuple(each for each in item.labels if status != each.lower() in labels.STATUS)
    return [Relabel(add, remove)] if add or remove else []


def _is_bots_audit(candidate: Comment, item: Item) -> bool:
    theirs = candidate.by_bot and not candidate.by_us
    return theirs and signature.has_heading(candidate.text, item.place.tracker)
