"""Audits items and whole places into one `Results`, so that one fault hides nothing else."""

from collections.abc import Callable, Collection

from cadre_audit.errors import AuditError, Gone
from cadre_audit.model import Failure
from cadre_audit.plan import Plan
from cadre_audit.reconcile import Auditor
from cadre_audit.results import Results


def add_item(
    results: Results, auditor: Auditor, item_id: str, *, may_be_gone: bool = False
) -> Plan | None:
    place = auditor.tracker.place
    try:
        planned = auditor.settle(item_id) if results.applied else auditor.check(item_id)
    except AuditError as error:
        if may_be_gone and isinstance(error, Gone):
            results.remarks.append(str(error))
        else:
            results.failures.append(Failure(place, item_id, str(error)))
        return None
    if not planned.concerns_us:
        results.remarks.append(f"{place.target(item_id)} is no orchestrator or marked ticket.")
    if planned.read_only and results.applied:
        results.remarks.append(
            f"Nothing is written to {place.target(item_id)}: {planned.read_only}"
        )
    _keep(results, planned)
    return planned


def add_place(
    results: Results,
    auditor: Auditor,
    names: Collection[str] | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    seen = {(report.place, report.id) for report in results.reports}
    totals: list[int] = []
    outcomes = auditor.sweep(names, apply=results.applied, on_survey=totals.append)
    try:
        for done, outcome in enumerate(outcomes, 1):
            on_progress(done, totals[0])
            if isinstance(outcome, Failure):
                results.failures.append(outcome)
            elif (outcome.report.place, outcome.report.id) not in seen:
                _keep(results, outcome)
    except AuditError as error:
        results.failures.append(Failure(auditor.tracker.place, None, str(error)))


def _keep(results: Results, planned: Plan) -> None:
    if planned.concerns_us:
        results.reports.append(planned.report)
