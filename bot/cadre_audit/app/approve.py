"""Posts a trusted person's approval of findings."""

from collections.abc import Sequence

from cadre_audit.app.reconcile import Auditor
from cadre_audit.audit.engine import audit
from cadre_audit.audit.item_kind import require_orchestrator
from cadre_audit.audit.journal.trust import is_same
from cadre_audit.core.audit_comment import approval
from cadre_audit.core.errors import Refused
from cadre_audit.core.model import Finding, PostComment
from cadre_audit.core.quoting import listing, quote, who
from cadre_audit.output import markup


def approve(auditor: Auditor, item_id: str, ids: Sequence[str]) -> list[Finding]:
    """Returns the findings that it approved. It posts nothing unless all would count."""
    case = auditor.read(item_id)
    require_orchestrator(case)
    if not case.traits.has_history:
        raise Refused("A local file has no history, so there is nothing to approve.")
    findings = [each for each in audit(case, "orchestrator").findings if each.id]
    wanted = list(dict.fromkeys(each.lower() for each in ids))
    if unknown := [each for each in wanted if each not in {finding.id for finding in findings}]:
        there = listing((f"`{each.id}` ({each.rule})" for each in findings), 10) or "none"
        raise Refused(f"No open finding has the id {quote(unknown[0])}. Open ones: {there}.")
    trust, login = case.journal.trust, case.item.read_as
    if not (trust.is_listed(login) or is_same(login, trust.owner)):
        raise Refused(
            f"This token is that of {who(login)}, whose approval would not count. "
            f"It takes {who(trust.owner)}, or someone under `trusted` in the config."
        )
    text = markup.for_tracker(case.traits).paragraph(approval(*wanted)).strip()
    auditor.tracker.write(case.item, PostComment(text))
    return [finding for finding in findings if finding.id in wanted]
