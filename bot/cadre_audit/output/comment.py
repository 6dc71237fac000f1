"""Words the audit comment. It holds no clock and nothing that an agent's routine changes."""

from collections.abc import Sequence

from msgspec.structs import replace

from cadre_audit.audit.claims import Conflict
from cadre_audit.core.audit_comment import HEADING
from cadre_audit.core.model import Comment, Entry, Finding, Grant, Report
from cadre_audit.core.quoting import command, counted, quote, who
from cadre_audit.core.traits import Traits
from cadre_audit.output import entries, markup, wording

# The rest of 8 KB is for the verdict, the frame, and what ADO's sanitiser adds.
_ROOM_FOR_ENTRIES = 6000
_MOST_NEWS = 5
_GRANT_COLUMNS = ["Row", "Action", "Repo or host", "Scope", "When"]
# Notes that come and go as sessions and checkpoints do.
_ROUTINE_NOTES = ("ledger-ended", "hidden-text")


def for_orchestrator(
    report: Report, news: Sequence[Entry] = (), outdated: Sequence[Comment] = (), greeting: str = ""
) -> str:
    """Words the part of an orchestrator's comment that shows.

    `greeting` is markup for below the verdict, where it mentions the owner.
    """
    report = replace(report, findings=tuple(filter(_is_lasting, report.findings)))
    out, room = markup.for_tracker(report.place.traits), _Room()
    receipt = room.take([out.text(line) for line in _receipt(news, report)])
    findings = [markup.finding_entry(each, report.place.traits, out) for each in report.findings]
    error_count = sum(finding.level == "error" for finding in report.findings)
    shown = room.take(findings[:error_count])
    grants = room.take([out.text("\n".join(_cells(grant))) for grant in report.grants[:99]])
    shown += room.take(findings[error_count:])

    text = out.heading(HEADING) + out.paragraph(_verdict(report, out))
    text += out.paragraph(greeting) if greeting else ""
    if receipt:
        text += out.paragraph(out.strong("New" if greeting else "Last reported")) + out.bullets(
            receipt
        )
        text += out.paragraph(out.strong("Findings")) if shown else ""
    text += out.bullets(shown)
    if left_out := len(findings) - len(shown):
        text += out.paragraph(f"{counted(left_out, 'more finding')} left out.")
    for old in outdated[-1:]:
        link = out.link("comment", old.url)
        text += out.paragraph(f"The {link} by {out.text(who(old.author))} is out of date.")
    if report.reading:
        details = out.table(_GRANT_COLUMNS, [grant.split("\n") for grant in grants])
        if left_out := len(report.grants) - len(grants):
            details += out.paragraph(f"{counted(left_out, 'more grant')} left out.")
        text += out.folded(f"{counted(len(report.grants), 'grant')} in force", details)
    return text


def for_stopped(traits: Traits) -> str:
    out = markup.for_tracker(traits)
    words = (
        "the owner removed the marker, so cadre does not resume this item and we do not audit it."
    )
    return out.heading(HEADING) + out.paragraph(f"{out.strong('Stopped:')} {words}")


def for_page(number: int, traits: Traits) -> str:
    out = markup.for_tracker(traits)
    words = f"Page {number} of the record, which `cadre-audit log` reads. The verdict is below."
    return out.heading(HEADING) + out.paragraph(out.text(words))


def with_record(text: str, record: str, traits: Traits) -> str:
    summary = "The record of who did what: keep this comment"
    return (text + markup.for_tracker(traits).machine_line(summary, record)).strip()


def for_ticket(report: Report, conflict: Conflict, handover_seconds: int) -> str:
    out = markup.for_tracker(report.place.traits)
    claimants = []
    for claim in conflict.claims[:10]:
        peer = claim.peer
        entry = out.text(quote(claim.marks[0]))
        if peer:
            entry += f": {out.link(out.text(quote(peer.title)), peer.url)}"
            entry += f", owned by {out.mention(peer.owner, peer.mention)}" if peer.owner else ""
        claimants.append(entry)
    finding = next(finding for finding in report.findings if finding.rule == "work-conflict")
    handoff = command("handoff", report.place.target(report.id), "NAME")
    return (
        out.heading(HEADING)
        + out.paragraph(f"{out.strong('Claimed twice:')} {out.text('`work-conflict`')}")
        + out.paragraph(out.text(f"{finding.message} {finding.fix}"))
        + out.bullets(claimants)
        + out.paragraph(
            out.text(
                f"To hand the ticket over, run {handoff}, or add the new mark and remove the old "
                f"one within {counted(handover_seconds, 'second')}."
            )
        )
    ).strip()


def _is_lasting(finding: Finding) -> bool:
    return not (finding.level == "note" and finding.rule in _ROUTINE_NOTES)


def _receipt(news: Sequence[Entry], report: Report) -> list[str]:
    """Words the news. What does not fit is counted, and untrusted people's acts go in first."""
    first = sorted(news, key=lambda entry: (entry.trusted, -entry.at.timestamp()))[:_MOST_NEWS]
    lines = [entries.receipt_line(each, report.log) for each in sorted(first, key=lambda e: e.at)]
    if left_out := len(news) - len(first):
        log = command("log", report.place.target(report.id))
        lines.append(f"And {left_out:,} more. {log} lists them all.")
    return lines


def _verdict(report: Report, out: markup.Markdown) -> str:
    if report.failed_rules:
        rules = out.text(", ".join(f"`{rule}`" for rule in report.failed_rules))
        return f"{out.text('❌')} {out.strong('Fail:')} {rules} ({wording.tally([report])})"
    return f"{out.text('✅')} {out.strong('Pass:')} {wording.tally([report])}"


def _cells(grant: Grant) -> list[str]:
    row = f"{grant.row} ({', '.join(grant.doubts)})" if grant.doubts else str(grant.row)
    return [
        row,
        *(quote(cell, 80) for cell in (grant.action, grant.where, grant.scope, grant.when)),
    ]


class _Room:
    """Hands out the comment's bytes, first come first served."""

    def __init__(self) -> None:
        self._left = _ROOM_FOR_ENTRIES

    def take(self, entries: list[str]) -> list[str]:
        taken = []
        for entry in entries:
            # Each entry gains some markup, and each bar in a table an escape.
            size = len(entry.encode()) + 2 * entry.count("|") + 24
            if size > self._left:
                break
            self._left -= size
            taken.append(entry)
        return taken
