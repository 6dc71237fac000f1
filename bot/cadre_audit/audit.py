"""Runs the rules on one item. Pure: the clock and everything else come in with the case."""

import re
from itertools import islice

from cadre_audit.model import Finding, Grant, Kind, Level, Progress, Report
from cadre_audit.questions import open_questions
from cadre_audit.quoting import printable
from cadre_audit.reading.body import HOLDER_KEYS
from cadre_audit.rules import RULES
from cadre_audit.rules.case import Case
from cadre_audit.rules.catalogue import Hit, Rule

LEVELS: tuple[Level, ...] = ("error", "warning", "note")
_HOLDER_VALUE = re.compile(rf"\b({'|'.join(HOLDER_KEYS)})(\W{{0,3}}[:=]).*", re.IGNORECASE)


def findings(case: Case, kind: Kind) -> tuple[Finding, ...]:
    found = [
        Finding(
            rule=rule.id,
            level=level,
            message=hit.message,
            fix=hit.fix,
            line=hit.line,
            rows=hit.rows,
            url=hit.url,
            excerpt=_excerpt(case, hit.line) if hit.line else None,
        )
        for rule in RULES.values()
        if rule.on == kind
        and case.tracker in rule.trackers
        and case.config.rules.get(rule.id) != "off"
        # In a file that cadre can make nothing of, that is the one fault.
        and (not case.item.unreadable or rule.id in ("section-missing", "ticket-form"))
        for hit in rule.check(case)
        if (level := _level(case, rule, hit))
    ]
    return tuple(sorted(found, key=lambda f: (LEVELS.index(f.level), f.line or 0)))


def audit(case: Case, kind: Kind) -> Report:
    item = case.item
    found = findings(case, kind)
    reading = case.reading if kind == "orchestrator" else None
    return Report(
        place=item.place,
        id=item.id,
        kind=kind,
        title=item.title,
        url=item.url,
        closed=item.state == "closed",
        findings=found,
        owner=item.owner,
        reading=reading.summary if reading else None,
        holder=reading.body.holder.held_by if reading and reading.body.holder else None,
        progress=_progress(case) if reading else None,
        grants=_grants(case) if reading else (),
        live_work=case.roster.live_work(item.id).total() if reading else 0,
        look_again=case.next_change,
    )


def _level(case: Case, rule: Rule, hit: Hit) -> Level | None:
    configured = case.config.rules.get(rule.id)
    if configured == "off":
        return None
    # A rule's mere note stays one: a stranger's comment must never fail an audit.
    return "note" if hit.level == "note" else configured or hit.level or rule.level


def _grants(case: Case) -> tuple[Grant, ...]:
    body = case.reading.body
    if not case.owner or not body.readable:
        return ()
    return tuple(
        Grant(row=row.number, action=action, where=where, scope=scope, when=when)
        for row in body.rows
        if row.grants(case.owner)
        for _, action, where, scope, when in [row.cells]
    )


def _progress(case: Case) -> Progress | None:
    if not (winner := case.reading.winner):
        return None
    questions = tuple(islice(open_questions(winner.comment.text, case.tracker), 50))
    return Progress(at=winner.at, url=winner.comment.url, questions=questions)


def _lines(case: Case) -> list[str]:
    lines = case.reading.body.text.split("\n")
    if case.tracker == "local" and case.item.comments:
        lines[-1:] = "\n".join(comment.text for comment in case.item.comments).split("\n")
    return lines


def _holder_lines(case: Case) -> range:
    section = case.reading.body.sections.get("holder")
    if not section or case.tracker == "ado":
        return range(0)
    return range(section.line + 1, section.line + section.text.removesuffix("\n").count("\n") + 1)


def _excerpt(case: Case, number: int) -> str | None:
    """The line at fault. A Holder's value may be a device name, so it is masked."""
    lines = case.derived(_lines)
    # An ADO description is often a single line of HTML.
    if case.tracker == "ado" or number > len(lines):
        return None
    line, masked = _HOLDER_VALUE.subn(r"\1\2 ****", lines[number - 1][:400])
    if not masked and number in case.derived(_holder_lines):
        line = re.sub(r"\w", "*", line)
    return printable(line, 160)
