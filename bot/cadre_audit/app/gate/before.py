"""Decides whether a command may run: no answer, `ask` the person, or `deny`.

It never answers `allow`, which would skip the person's own prompts.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from cadre_audit.app.gate import BEFORE, reasons
from cadre_audit.app.gate.calls import (
    Address,
    Approve,
    GrantCheck,
    Relabel,
    Request,
    Resume,
    Unparsed,
)
from cadre_audit.app.gate.commands import UNKNOWN
from cadre_audit.app.gate.items import Items
from cadre_audit.audit.case import Case
from cadre_audit.audit.claims import live_claims
from cadre_audit.audit.engine import MOST_FINDINGS_PER_RULE, run_rules
from cadre_audit.audit.tampering import VOIDING, is_tampering, voids
from cadre_audit.core.errors import AuditError, Gone
from cadre_audit.core.model import Finding
from cadre_audit.core.quoting import command, listing
from cadre_audit.reading.body import Row
from cadre_audit.reading.text import trim


class Objection(NamedTuple):
    decision: Literal["ask", "deny"]
    reason: str


_APPROVAL = Objection(
    "ask",
    "This command approves findings of cadre-audit in your name. Only you may approve: allow it "
    "only if you have seen those findings and asked for this.",
)
_UNPARSED = Objection(
    "ask",
    "cadre-audit cannot follow this command, which seems to check a grant, resume, claim a "
    "ticket or approve. Run that step as a command of its own.",
)
_OUT_OF_FORM = "- The body is out of form, so a forged or hidden row in it could go unnoticed."


def answer(calls: Sequence[Request], items: Items) -> Mapping[str, object]:
    objections = list(dict.fromkeys(filter(None, _objections(calls, items))))
    if not (gravest := [each for each in objections if each.decision == "deny"] or objections):
        return {}
    return {
        "hookSpecificOutput": {
            "hookEventName": BEFORE,
            "permissionDecision": gravest[0].decision,
            "permissionDecisionReason": "\n\n".join(each.reason for each in gravest[:5]),
        }
    }


def _objections(calls: Sequence[Request], items: Items) -> Iterator[Objection | None]:
    relabels = [call for call in calls if isinstance(call, Relabel)]
    for call in calls:
        match call:
            case GrantCheck():
                yield _judged(items, call.address, partial(grant_check, call))
            case Resume():
                yield _judged(items, call.address, resume)
            case Relabel() if call.add:
                judge = partial(claim, relabels, items)
                yield _judged(items, call.address, judge, may_be_gone=True)
            case Approve():
                yield _APPROVAL
            case Unparsed():
                yield _UNPARSED


def _judged(
    items: Items,
    address: Address,
    judge: Callable[[Case], Objection | None],
    *,
    may_be_gone: bool = False,
) -> Objection | None:
    try:
        return items.judge(address, judge)
    except AuditError as error:
        if may_be_gone and isinstance(error, Gone):
            return None  # such as a pull request, which nobody claims
        return Objection("ask", f"cadre-audit could not check this step. {items.cause(error)}")


def grant_check(call: GrantCheck, case: Case) -> Objection | None:
    findings = run_rules(case, "orchestrator").findings
    printed = {row.number for row in case.granting_rows if _would_print(call, case, row)}
    faults = [
        replace(finding, rows=rows)
        for finding in findings
        if (rows := tuple(number for number in finding.rows if number in printed))
        if voids(finding, rows[0])
    ]
    if faults:
        target = reasons.target(case)
        return Objection(
            "deny",
            f"cadre-audit refuses this grant check on {target}.\n"
            f"{reasons.described(case, faults)}\n"
            "Do not take the step, and do not change or approve the row yourself. "
            f"Tell the owner: {command('check', target)} shows them what to do."
            + (" Spell out the action if you meant another row." if UNKNOWN in call.action else ""),
        )
    # A rule that has stopped listing its findings may have one on our row too.
    counts = Counter(f.rule for f in findings if f.level == "error" and f.rule in VOIDING)
    cut_short = {rule for rule, count in counts.items() if count >= MOST_FINDINGS_PER_RULE}
    tampering = [f for f in findings if (is_tampering(f) and not f.rows) or f.rule in cut_short]
    # cadre may print a row of a body that is out of form, and such a body has no sure history.
    is_judged = case.reading.body.readable and not case.item.unreadable
    return _doubted(case, "use a grant from", tampering, is_judged=is_judged)


def _would_print(call: GrantCheck, case: Case, row: Row) -> bool:
    """Tells whether cadre's grant check would print a row. What we do not know matches any."""
    actions = {trim(cells[1]).casefold() for cells in (row.cells, case.cells(row))}
    is_for_action = UNKNOWN in call.action or trim(call.action).casefold() in actions
    session = trim(call.session).lower()
    return is_for_action and (UNKNOWN in session or not session or not row.has_ended(session))


def resume(case: Case) -> Objection | None:
    findings = run_rules(case, "orchestrator").findings
    tampering = list(filter(is_tampering, findings))
    # cadre's resume refuses every other body that we cannot judge.
    return _doubted(case, "resume from", tampering, is_judged=not case.item.markdown_field)


def _doubted(
    case: Case, step: str, findings: Sequence[Finding], *, is_judged: bool
) -> Objection | None:
    """Asks the person, if there is a finding or the rules could not look at the Ledger."""
    causes = [reasons.described(case, findings)] if findings else []
    causes += [] if is_judged else [_OUT_OF_FORM]
    if not causes:
        return None
    target, listed = reasons.target(case), "\n".join(causes)
    return Objection(
        "ask",
        f"The agent is about to {step} {target}, which cadre-audit cannot vouch for.\n"
        f"{listed}\n"
        f"Look before you allow it: {command('check', target)} shows each change and its fix.",
    )


def claim(relabels: Sequence[Relabel], items: Items, case: Case) -> Objection | None:
    """Audits the ticket as the command would leave it."""
    marks = {mark.lower(): mark for mark in case.item.marks}
    had, state = set(marks), case.item.state
    for change in (each for each in relabels if items.names(each.address, case)):
        removed = {mark.lower() for mark in change.remove}
        marks = {k: mark for k, mark in marks.items() if k not in removed and not change.replaces}
        marks |= {mark.lower(): mark for mark in change.add}
        state = "open" if change.reopens else state
    then = case.with_item(labels=tuple(marks.values()), state=state)
    if "work-conflict" not in run_rules(then, "ticket").failed_rules:
        return None
    claims = live_claims(then)
    new = [each for each in claims if had.isdisjoint(map(str.lower, each.marks))]
    first = [each for each in claims if each not in new and each.peer] or new[:1]
    holders = listing(f"#{each.peer.id}" for each in first if each.peer)
    if not holders or not (later := [each for each in new if each not in first]):
        return None
    target = reasons.target(case)
    taken = f"work-conflict: the ticket {target} belongs to the open orchestrator {holders}."
    if all(UNKNOWN in each.marks[0] for each in later):
        return Objection("ask", f"{taken} The command does not spell out whose mark it adds.")
    return Objection(
        "deny",
        f"cadre-audit refuses this claim.\n- {taken}\nLeave the ticket alone. If it should move, "
        f"ask the person to run {command('handoff', target, 'NAME')} with your name.",
    )
