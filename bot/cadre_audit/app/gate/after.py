"""Audits an orchestrator that a command has just written to.

The agent hears of its own slips, and the person of a lasting grant that was written in their name.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial

from cadre_audit.app.gate import reasons
from cadre_audit.app.gate.calls import Address, Wrote
from cadre_audit.app.gate.commands import UNKNOWN
from cadre_audit.app.gate.items import Items
from cadre_audit.audit.case import Case
from cadre_audit.audit.engine import run_rules
from cadre_audit.audit.item_kind import is_orchestrator
from cadre_audit.audit.rules import RULES
from cadre_audit.core.audit_comment import has_heading
from cadre_audit.core.errors import AuditError, Gone
from cadre_audit.core.model import Finding, Revision
from cadre_audit.core.quoting import command, quote
from cadre_audit.reading.body import Row
from cadre_audit.reading.checkpoints import MARKER

_MEND_A_CHECKPOINT = (
    f"cadre resumes only from a checkpoint by the owner whose very first line is `{MARKER} "
    "YYYY-MM-DDTHH:MM:SSZ`, with the time now in UTC, and that has the headings Decisions, "
    "Waiting for the human, and Next, in order."
)
_MEND_A_STALE_WRITE = "Remove the row that came back, and read the body afresh before each write."
_MOST_GRANTS = 10


def answer(writes: Sequence[Wrote], items: Items) -> Mapping[str, object]:
    by_item: dict[Address, list[Wrote]] = defaultdict(list)
    for write in writes:
        by_item[write.address].append(write)
    to_agent, to_person = [], []
    for address, its_writes in by_item.items():
        try:
            slips, grants = items.judge(address, partial(_review, its_writes))
        except Gone:
            continue  # such as a pull request
        except AuditError as error:
            slips, grants = "", f"cadre-audit could not check this write. {items.cause(error)}"
        to_agent += [slips] if slips else []
        to_person += [grants] if grants else []
    block = {"decision": "block", "reason": "\n\n".join(to_agent)} if to_agent else {}
    return block | ({"systemMessage": "\n".join(dict.fromkeys(to_person))} if to_person else {})


def _review(writes: Sequence[Wrote], case: Case) -> tuple[str, str]:
    """Returns the words for the agent, and those for the person."""
    if not (case.traits.in_files or is_orchestrator(case)):
        return "", ""
    slips, rows = (_in_a_file if case.traits.in_files else _in_history)(writes, case)
    return _to_agent(case, slips), _to_person(case, [row for row in rows if row.indefinite])


def _in_history(writes: Sequence[Wrote], case: Case) -> tuple[list[Finding], list[Row]]:
    """Finds what is there now, and was not before the agent's latest edits and comments."""
    item, count = case.item, Counter(write.part for write in writes)
    edits: list[Revision] = []
    for revision in reversed(item.revisions[1:]):
        if len(edits) == count["body"] or not _is_the_agents(case, revision.editor):
            break
        edits.append(revision)
    posted = [
        comment
        for comment in reversed(item.comments)
        if _is_the_agents(case, comment.author) and not has_heading(comment.text, case.traits)
    ][: count["comment"]]
    body = item.revisions[-len(edits) - 1].text if edits else item.body
    comments = tuple(comment for comment in item.comments if comment not in posted)
    known = Counter(map(_key, _faults(case.with_item(body=body or item.body, comments=comments))))
    slips = []
    for finding in _faults(case):
        known[_key(finding)] -= 1
        slips += [finding] if known[_key(finding)] < 0 else []
    rows = [
        row
        for row in case.granting_rows
        if (origin := case.origin(row))
        if any((origin.by, origin.at) == (edit.editor, edit.at) for edit in edits)
    ]
    if edits:
        revived = {
            row.number
            for row in case.granting_rows
            if (origin := case.origin(row)) and origin.act and origin.act.at >= edits[-1].at
        }
        slips += [
            finding
            for finding in run_rules(case, "orchestrator").findings
            if (finding.rule, finding.level) == ("lost-update", "error")
            if revived.intersection(finding.rows)
        ]
    return slips, rows


def _in_a_file(writes: Sequence[Wrote], case: Case) -> tuple[list[Finding], list[Row]]:
    """Finds the errors in the lines that were written, and today's rows: a file has no history."""
    sections, comments = case.reading.body.sections, case.item.comments
    names = {write.section for write in writes if write.part == "body"}
    names = set(sections) if any(UNKNOWN in name for name in names) else names
    spans = [range(s.line, s.lines.stop) for name, s in sections.items() if name in names]
    if comments and any(write.part == "comment" for write in writes):
        spans.append(range(comments[-1].line or 0, 2**31))
    slips = [f for f in _faults(case) if f.line and any(f.line in span for span in spans)]
    today = f"{case.now - timedelta(hours=12):%Y-%m-%d}"  # in the time zone that is furthest behind
    return slips, [row for row in case.granting_rows if "ledger" in names and row.when >= today]


def _is_the_agents(case: Case, login: str | None) -> bool:
    """Tells whether the agent writes as this account: the owner's, or the one that we read as."""
    return case.is_owner(login) or (login is not None and login == case.item.read_as)


def _faults(case: Case) -> Iterator[Finding]:
    """Yields the errors that need no history, and a checkpoint that is skipped for its author."""
    for finding in run_rules(case.with_item(revisions=()), "orchestrator").findings:
        if finding.level == "error" or finding.rule == "checkpoint-author":
            yield finding


def _key(finding: Finding) -> object:
    """What stays the same in a finding when lines above it come or go."""
    return finding.rule, finding.excerpt, finding.url


def _to_agent(case: Case, slips: Sequence[Finding]) -> str:
    if not slips:
        return ""
    target = reasons.target(case)
    advice = ["Mend this now, and give no grant in doing so."]
    if any(RULES[slip.rule].family == "Checkpoints" for slip in slips):
        advice.append(_MEND_A_CHECKPOINT)
    if any(slip.rule == "lost-update" for slip in slips):
        advice.append(_MEND_A_STALE_WRITE)
    advice.append(f"{command('check', target)} gives the details.")
    found = reasons.described(case, slips)
    return f"cadre-audit: your write left errors in {target}.\n{found}\n{' '.join(advice)}"


def _to_person(case: Case, rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    target = reasons.target(case)
    lines = [
        f"- row {row.number}: {quote(action, 200)} in {quote(where)}, scope {quote(scope, 300)}"
        for row in rows[:_MOST_GRANTS]
        for _, action, where, scope, _ in [case.cells(row)]
    ]
    lines += [f"- and {len(rows) - _MOST_GRANTS} more"] if rows[_MOST_GRANTS:] else []
    undo = command("revoke", target, *(str(row.number) for row in rows), "--write")
    heading = f"cadre-audit: the agent wrote this in your name in {target}, as indefinite:"
    return "\n".join([heading, *lines, f"If you did not allow it, run {undo}."])
