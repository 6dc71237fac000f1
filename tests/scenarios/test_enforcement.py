"""One ticket, one orchestrator."""

import pytest

from cadre_audit.core import labels

ACME, BETA = labels.WORK + "Acme", labels.WORK + "Beta"


@pytest.fixture
def rivals(team):
    team.orchestrator("Acme")
    team.orchestrator("Beta", owner="bob")
    return team


def test_the_first_claim_keeps_the_ticket(rivals):
    n = rivals.ticket("Beta", "Acme")
    assert rivals.apply(n).failed_rules == ["work-conflict"]
    assert rivals.labels(n) == {BETA}
    text = rivals.audit_comment(n).text
    assert "@ada" in text
    assert "@bob" in text
    assert rivals.writes[0].path.endswith("/comments")


def test_nothing_is_written_during_the_handover_wait(rivals):
    n = rivals.ticket("Acme", "Beta")
    waiting = rivals.auditor().reconcile(str(n))
    assert waiting.not_before == waiting.report.look_again > rivals.now()
    assert rivals.writes == []


def test_a_handover_in_time_is_left_alone(rivals):
    n = rivals.ticket("Acme", "Beta")
    rivals.clock.on_sleep = lambda: rivals.unlabel(n, ACME)
    assert rivals.apply(n).findings == ()
    assert (rivals.labels(n), rivals.writes) == ({BETA}, [])


def test_a_handover_that_crosses_our_removal_keeps_its_mark(rivals):
    n = rivals.ticket("Acme", "Beta")
    rivals.before(lambda r: r.method in ("DELETE", "PATCH"), lambda: rivals.unlabel(n, ACME))
    rivals.apply(n)
    assert rivals.labels(n) == {BETA}


@pytest.mark.parametrize(
    ("hours", "enforce", "expected"), [(0, True, {BETA}), (25, True, set()), (0, False, set())]
)
def test_a_crossed_handover_is_mended_soon_after_our_run_died(rivals, hours, enforce, expected):
    n = rivals.ticket("Acme", "Beta")
    rivals.comment(n, rivals.check(n).writes[0].text, by=rivals.bot)
    rivals.unlabel(n, ACME)
    rivals.unlabel(n, BETA, by=rivals.bot)
    rivals.advance(hours=hours)
    rivals.apply(n, enforce=enforce)
    assert rivals.labels(n) == expected


def test_a_removed_mark_stays_off_when_the_keeper_closes(rivals):
    n = rivals.ticket("Acme", "Beta", "Gamma")
    rivals.unlabel(n, labels.WORK + "Gamma")
    rivals.apply(n)
    rivals.close(1)
    rivals.apply(n)
    assert rivals.labels(n) == {ACME}


def test_a_mark_that_the_owner_takes_off_a_day_later_stays_off(rivals):
    n = rivals.ticket("Acme", "Beta")
    rivals.apply(n)
    rivals.advance(hours=25)
    rivals.unlabel(n, ACME)
    rivals.apply(n)
    assert rivals.labels(n) == set()


def test_each_conflict_is_posted_anew_until_the_fourth_stops_the_removals(rivals):
    n = rivals.ticket("Acme")
    seen = set()
    for _ in range(4):
        rivals.label(n, BETA, by="bob")
        rivals.apply(n)
        seen.add(rivals.audit_comment(n).id)
    assert len(seen) == 4
    assert rivals.labels(n) == {ACME, BETA, labels.FAIL}
    rivals.advance(hours=1)
    rivals.apply(n)
    assert rivals.labels(n) == {ACME}


def both_at_once(team):
    return team.create("Fix the login", labels=[ACME, BETA])


def first_is_nobody(team):
    return team.ticket("Nobody", "Acme")


def added_while_closed(team):
    n = team.ticket("Acme")
    team.close(n)
    team.label(n, BETA)
    team.reopen(n)
    return n


@pytest.mark.parametrize("make", [both_at_once, first_is_nobody, added_while_closed])
def test_in_doubt_nothing_is_removed(rivals, make):
    n = make(rivals)
    rivals.apply(n)
    assert (len(rivals.marks(n)), rivals.status(n)) == (2, {"fail"})
    record = rivals.audit_comment(n).text
    assert "No mark is removed" in record
    rivals.close(n)
    rivals.apply(n)
    assert (rivals.status(n), rivals.audit_comment(n).text) == (set(), record)


def test_without_enforcement_the_conflict_is_only_reported(rivals):
    n = rivals.ticket("Acme", "Beta")
    rivals.apply(n, enforce=False)
    assert rivals.labels(n) == {ACME, BETA, labels.FAIL}
    assert rivals.audit_comment(n)


@pytest.mark.parametrize("level", ["warning", "off"])
def test_a_conflict_that_is_no_error_gets_no_write(rivals, level):
    rivals.apply(rivals.ticket("Acme", "Beta"), rules={"work-conflict": level})
    assert rivals.writes == []


def test_taking_over_from_a_closed_orchestrator_is_succession(rivals):
    n = rivals.ticket("Acme", "Beta")
    rivals.close(1)
    planned = rivals.auditor().reconcile(str(n))
    assert (planned.report.findings, planned.related, rivals.writes) == ((), ("1",), [])
    assert rivals.fired(1) == [("work-retired", "warning")]


def test_a_ticket_with_warnings_gets_no_write(rivals):
    n = rivals.ticket("Nobody")
    assert [finding.rule for finding in rivals.apply(n).findings] == ["work-orphan"]
    assert rivals.writes == []


def test_a_resolved_ticket_is_not_live_and_a_resolved_orchestrator_is_open(on_ado):
    acme, _ = on_ado.orchestrator("Acme"), on_ado.orchestrator("Beta")
    n = on_ado.ticket("Acme", "Beta")
    on_ado.resolve(acme)
    assert on_ado.check(acme).reading.state == "open"
    assert on_ado.fired(n) == [("work-conflict", "error")]
    on_ado.resolve(n)
    assert on_ado.fired(n) == []
