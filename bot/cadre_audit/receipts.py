"""What the owner must be told of: rows that grant for good, or that they did not write or see."""

import re
from datetime import timedelta

from cadre_audit import signature
from cadre_audit.model import Comment, Report
from cadre_audit.quoting import quote, who
from cadre_audit.reports import markup
from cadre_audit.rules import blame
from cadre_audit.rules.case import Case

_MOST_LINES = 5
# A row can land between our read and our post: older than the comment, yet not in it.
_RUN_TIME = timedelta(minutes=1)


def news(case: Case, report: Report, standing: Comment) -> tuple[list[str], bool]:
    """The receipt's lines, and whether they are fresh.

    With nothing fresh they are the lines of the standing comment that still hold, so that a
    second run finds nothing to change.
    """
    out = markup.for_tracker(case.tracker)
    told_lines = signature.lines(
        "" if signature.is_tampered(standing) else standing.text, case.tracker
    )
    told, bullets = "\n".join(told_lines), {line.removeprefix("- ") for line in told_lines}
    lists_every_grant = " in force" in told and " left out." not in told

    def as_told(markup_text: str) -> str:
        return signature.lines(markup_text, case.tracker)[-1]

    kinds = {row.number: "An indefinite grant" for row in case.granting_rows if row.indefinite}
    lasting = set(kinds)
    for finding in report.findings:
        if finding.rule in ("ledger-hidden", "ledger-forged"):
            kinds |= dict.fromkeys(finding.rows, f"A {finding.rule.removeprefix('ledger-')} row")

    fresh, kept = [], []
    for row in case.reading.body.rows:
        origin = blame.history(case).origins.get(row.number)
        if row.number not in kinds or not origin or origin.unknown or not standing.created:
            continue
        cells = [quote(cell, 80) for cell in case.cells(row)[1:5]]
        line = f"{kinds[row.number]}, written by {who(origin.revision.editor)}: {', '.join(cells)}"
        age = standing.created - origin.effective
        if as_told(out.text(line)) in bullets:
            kept.append(line)
        elif age < timedelta(0) or (
            age < _RUN_TIME
            and row.number in lasting
            and lists_every_grant
            and as_told(out.row([out.text(cell) for cell in cells])) not in told
        ):
            fresh.append(line)
    fresh = list(dict.fromkeys(fresh))
    if len(fresh) > _MOST_LINES:
        fresh[_MOST_LINES:] = [f"And {len(fresh) - _MOST_LINES} more."]
    tail = [line for line in bullets if kept and re.fullmatch(r"And \d+ more\.", line)]
    return fresh or [*dict.fromkeys(kept), *tail], bool(fresh)
