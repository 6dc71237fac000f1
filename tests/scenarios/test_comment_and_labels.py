"""The audit comment and the labels, on every tracker that takes writes."""

import random

import pytest

from cadre_audit.app import reconcile
from cadre_audit.core import labels
from cadre_audit.core.audit_comment import RECORD_LINE
from cadre_audit.core.errors import AuditError
from cadre_audit.core.model import Failure
from tools.builders import OTHER_SESSION, checkpoint, held, row
from tools.simulators.base import Response
from tools.team import words

BAD = [row(by="bob")]


def tidying_bot(team):
    return "tidy[bot]" if team.kind == "github" else "tidy-bot"


def is_post(request):
    return request.method == "POST" and request.path.endswith("/comments")


def test_a_healthy_orchestrator_passes(team):
    n = team.orchestrator(rows=[row("deploy")])
    assert team.apply(n).findings == ()
    assert team.status(n) == {"pass"}
    assert "deploy" in team.audit_comment(n).text


def test_a_repair_turns_the_same_comment_to_pass(team):
    n = team.orchestrator(rows=BAD)
    team.apply(n)
    first = team.audit_comment(n).id
    assert team.status(n) == {"fail"}
    assert "ledger-owner" in team.audit_comment(n).text
    team.write(n)
    team.apply(n)
    assert (team.audit_comment(n).id, team.status(n)) == (first, {"pass"})
    assert "Pass" in team.audit_comment(n).text


def test_only_a_new_failing_rule_notifies(team):
    n = team.orchestrator(rows=BAD)
    team.apply(n)
    first = team.audit_comment(n).id
    team.write(n, rows=[*BAD, row(by="eve")])
    team.apply(n)
    assert team.audit_comment(n).id == first
    team.edit(n, title="Acme")
    team.apply(n)
    assert team.audit_comment(n).id != first


def test_check_lists_the_writes_and_makes_none(team):
    n = team.orchestrator()
    assert len(team.check(n).writes) == 2
    assert team.writes == []


@pytest.mark.parametrize(
    "tamper",
    [
        lambda text: text.replace("Fail", "Pass"),
        lambda text: text.replace("\n\n", "\n\n    ").replace("<p>", '<p style="display:none">'),
    ],
)
def test_a_tampered_comment_is_posted_anew_and_says_who_did_it(team, tamper):
    n = team.orchestrator(rows=BAD)
    team.apply(n)
    comment = team.audit_comment(n)
    text = comment.text
    team.edit_comment(n, comment.id, tamper(text), by="eve")
    (told,) = team.notifications(n)
    assert all(part in told for part in ("Fail", "@ada", "edited by eve"))
    assert team.audit_comment(n).id != comment.id


def test_tampering_does_not_silence_a_new_failure(team):
    n = team.orchestrator()
    team.apply(n)
    first = team.audit_comment(n)
    team.edit_comment(n, first.id, first.text.replace("no findings", "ledger-owner"), by="eve")
    team.write(n, rows=BAD)
    team.apply(n)
    assert team.audit_comment(n).id != first.id


def test_an_entity_of_thousands_of_digits_is_just_text(team):
    entity = f"&#{'1' * 5000};"
    n = team.orchestrator(rows=[row(entity)])
    team.checkpoint(n, question=entity)
    assert team.apply(n).reading


def test_half_an_emoji_on_ado_stops_no_audit(on_ado):
    n = on_ado.orchestrator("Rocket \\ud83d 🚀 \ud83d")
    on_ado.comment(n, "cut \ud83d", by="eve")
    assert on_ado.check(n).title.endswith("\\ud83d 🚀 \ufffd")


def test_a_bug_in_one_items_audit_hides_no_other(team, monkeypatch):
    def flawed(case, **options):
        return real_plan(case, **options) if case.item.id == "2" else 1 / 0

    real_plan = reconcile.plan
    monkeypatch.setattr(reconcile, "plan", flawed)
    team.orchestrator("Acme"), team.orchestrator("Beta")
    failure, planned = team.auditor().sweep(apply=True)
    assert ("ZeroDivisionError" in failure.reason, planned.report.id) == (True, "2")


def test_of_several_copies_the_highest_id_stays(team):
    n = team.orchestrator()
    team.apply(n)
    copies = [team.comment(n, team.audit_comment(n).text, by=team.bot)]
    team.apply(n)
    assert [team.audit_comment(n).id] == copies


def test_someone_elses_comment_with_our_heading_is_left_alone(team):
    other = team.orchestrator("Other")
    team.apply(other)
    n = team.orchestrator()
    theirs = team.comment(n, team.audit_comment(other).text, by="eve")
    team.apply(n)
    assert [comment.id for comment in team.comments(n)] == [theirs, team.audit_comment(n).id]


def test_our_comment_is_found_past_the_first_page(team):
    n = team.orchestrator()
    for count in range(420):
        team.comment(n, "chatter", by="bob")
        if count == 209:
            team.apply(n)
    assert team.apply(n).writes == ()


def test_two_runs_that_both_post_leave_one_comment(team):
    n = team.orchestrator()
    team.before(is_post, lambda: team.auditor().reconcile(str(n)))
    team.apply(n)
    assert len([write for write in team.writes if is_post(write)]) == 2
    assert len(team.audit_comments(n)) == 1


@pytest.mark.parametrize("stored", [True, False])
def test_a_post_that_fails_leaves_one_comment(team, stored):
    n = team.orchestrator()
    team.fail(is_post, stored=stored)
    team.apply(n)
    assert len([write for write in team.writes if is_post(write)]) == (1 if stored else 2)
    assert len(team.audit_comments(n)) == 1


def test_a_post_that_keeps_failing_is_an_error(team):
    n = team.orchestrator()
    team.fail(is_post, times=20)
    with pytest.raises(AuditError, match="502"):
        team.apply(n)


def test_an_api_error_is_no_verdict(team):
    n = team.orchestrator()
    team.fail(lambda request: True, Response(500, {"message": "Oops"}), times=20)
    with pytest.raises(AuditError):
        team.apply(n)
    assert team.writes == []


def test_a_status_label_set_by_hand_is_corrected(team):
    n, bug = team.orchestrator(rows=BAD), team.create("A bug")
    team.label(n, labels.PASS, by="eve")
    team.label(bug, labels.PASS, by="eve")
    list(team.auditor().sweep(apply=True))
    assert (team.status(n), team.status(bug), team.comments(bug)) == ({"fail"}, set(), [])


def test_other_labels_survive(team):
    n = team.orchestrator()
    team.label(n, labels.FAIL)
    team.before(lambda request: request.is_write, lambda: team.label(n, "urgent", by="bob"))
    team.apply(n)
    assert team.labels(n) == {labels.MARKER, labels.PASS, "urgent"}


def test_a_closed_orchestrator_that_passes_gets_no_first_comment(team):
    n = team.orchestrator()
    team.close(n)
    team.apply(n)
    assert (team.comments(n), team.status(n)) == ([], {"pass"})


def test_comment_on_findings_ignores_notes_and_stays_as_the_record(team):
    ended = row(when=f"2026-10-17 session {OTHER_SESSION}")
    n = team.orchestrator(rows=[ended], holder=held(since=team.now()))
    assert [f.level for f in team.apply(n, comment="on-findings").findings] == ["note"]
    assert team.comments(n) == []
    for rows, verdict in ((BAD, "Fail"), ([], "Pass")):
        team.write(n, rows=rows)
        team.apply(n, comment="on-findings")
        assert verdict in team.audit_comment(n).text


def test_comment_never_keeps_the_label(team):
    n = team.orchestrator(rows=BAD)
    team.apply(n, comment="never")
    assert (team.comments(n), team.status(n)) == ([], {"fail"})


def test_a_new_checkpoint_and_holder_cost_no_write_on_ado(on_ado):
    n = on_ado.orchestrator()
    on_ado.apply(n)
    on_ado.write(n, holder=held(since=on_ado.now()))
    on_ado.checkpoint(n)
    assert on_ado.apply(n).writes == ()


def test_an_oversized_report_makes_a_small_comment(team):
    rows = [row(f"🚀<b>&é{i}" * 20, by=f"user{i}" if i % 2 else "ada") for i in range(300)]
    n = team.orchestrator(rows=rows)
    team.apply(n)
    text = team.audit_comment(n).text
    assert len(RECORD_LINE.sub("", text).encode()) < 8000
    assert "more findings left out" in text
    assert "ledger-owner" in words(text).partition("Fail")[2].partition("(")[0]


def test_under_the_owners_identity_our_comment_is_no_checkpoint(team):
    n = team.orchestrator(
        owner=team.bot, rows=[row(checkpoint(team.kind).split("\n")[0], by=team.bot)]
    )
    team.apply(n)
    report = team.check(n)
    assert (report.reading.checkpoint, report.status) == (None, "pass")


def test_a_sweep_audits_everything_and_a_second_writes_nothing(team):
    team.orchestrator("Acme"), team.orchestrator("Beta", rows=BAD), team.create("Unrelated")
    tickets = [team.ticket("Acme"), team.ticket("Acme", "Beta"), team.ticket("Nobody")]
    plans = list(team.auditor().sweep(apply=True))
    assert not any(isinstance(plan, Failure) for plan in plans)
    assert {int(p.report.id): [f.rule for f in p.report.findings] for p in plans} == {
        1: [],
        2: ["ledger-owner"],
        tickets[0]: [],
        tickets[1]: ["work-conflict"],
        tickets[2]: ["work-orphan"],
    }
    before = len(team.writes)
    list(team.auditor().sweep(apply=True))
    assert len(team.writes) == before


class TestMarker:
    def test_is_added_to_an_orchestrator_that_never_had_it(self, team):
        n = team.create("Orchestrator: Acme", team.text(), assignees=["ada"])
        assert team.apply(n).failed_rules == ["marker"]
        assert team.labels(n) == {labels.MARKER, labels.PASS}
        assert "Pass" in team.audit_comment(n).text

    @pytest.mark.parametrize("author", ["ada", "eve"])
    def test_is_not_added_to_a_bug_report_or_someone_elses_item(self, team, author):
        text = team.text() if author == "eve" else "It crashes."
        n = team.create("Orchestrator: crash on start", text, by=author, assignees=["ada"])
        assert not team.auditor().reconcile(str(n)).concerns_us
        assert team.writes == []

    def test_is_put_back_after_a_bot_removed_it(self, team):
        n = team.orchestrator()
        team.apply(n)
        team.unlabel(n, labels.MARKER, by=tidying_bot(team))
        team.apply(n)
        assert team.labels(n) == {labels.MARKER, labels.PASS}

    def test_is_not_put_back_on_a_bug_report(self, team):
        n = team.create(
            "Orchestrator: crash", "It crashes.", assignees=["ada"], labels=[labels.MARKER]
        )
        team.apply(n)
        team.unlabel(n, labels.MARKER, by="bob")
        team.apply(n)
        assert (team.labels(n), team.comments(n)) == (set(), [])

    def test_removed_by_the_owner_leaves_the_record_and_no_label(self, team):
        n = team.orchestrator()
        team.apply(n)
        team.unlabel(n, labels.MARKER)
        assert team.notifications(n) == []
        assert (team.labels(n), "Stopped" in team.audit_comment(n).text) == (set(), True)
        assert not team.auditor().check(str(n)).concerns_us
        team.label(n, labels.MARKER)
        assert (team.notifications(n), team.status(n)) == ([], {"pass"})

    def test_is_not_put_back_over_a_forged_row(self, team):
        n = team.orchestrator()
        team.write(n, by="eve", rows=[row()])
        team.unlabel(n, labels.MARKER, by=tidying_bot(team))
        team.apply(n)
        assert team.labels(n) == {labels.FAIL}

    def test_in_another_case_gets_no_write(self, team):
        n = team.create(
            "Orchestrator: A", team.text(), assignees=["ada"], labels=["Cadre:Orchestrator"]
        )
        assert team.apply(n).failed_rules == ["marker"]
        assert team.labels(n) == {"Cadre:Orchestrator", labels.FAIL}

    def test_is_not_added_where_it_would_come_out_in_another_case(self, team):
        team.create("Older", labels=["Cadre:Orchestrator"])
        n = team.create("Orchestrator: Acme", team.text(), assignees=["ada"])
        assert "Cadre:Orchestrator" in team.apply(n).findings[0].message
        assert team.labels(n) == {labels.FAIL}

    def test_is_put_back_before_a_sweep_judges_its_tickets(self, team):
        n = team.ticket("Acme", "Beta")
        acme, _ = team.orchestrator("Acme"), team.orchestrator("Beta")
        team.apply(acme)
        team.unlabel(acme, labels.MARKER, by=tidying_bot(team))
        list(team.auditor().sweep(apply=True))
        assert team.labels(n) == {labels.WORK + "Acme"}

    def test_is_left_missing_without_enforcement(self, team):
        n = team.create("Orchestrator: Acme", team.text(), assignees=["ada"])
        team.apply(n, enforce=False)
        assert team.labels(n) == {labels.FAIL}


class TestReceipt:
    def test_a_new_indefinite_grant_is_announced_once(self, team):
        n = team.orchestrator(rows=[row("merge")])
        team.apply(n)
        first = team.audit_comment(n).id
        team.write(n, rows=[row("merge"), row("deploy & ship 🚀")])
        team.apply(n)
        second = team.audit_comment(n)
        news = [line for line in words(second.text).splitlines() if "written by" in line]
        assert second.id != first
        assert len(news) == 1
        assert "deploy & ship 🚀" in news[0]
        team.checkpoint(n)
        team.apply(n)
        assert team.audit_comment(n).id == second.id

    def test_a_session_grant_is_not(self, team):
        n = team.orchestrator()
        team.apply(n)
        first = team.audit_comment(n).id
        team.write(n, rows=[row(when="2026-10-17 session 11111111-2222-3333-4444-555555555555")])
        team.apply(n)
        assert team.audit_comment(n).id == first

    def test_a_second_forged_row_is(self, team):
        n = team.orchestrator()
        team.write(n, by="eve", rows=[row("merge")])
        team.apply(n)
        first = team.audit_comment(n).id
        team.write(n, by="eve", rows=[row("merge"), row("deploy")])
        team.apply(n)
        assert team.audit_comment(n).id != first
        assert "A forged row" in team.audit_comment(n).text

    @pytest.mark.parametrize(
        "changed", [row(scope="main"), row(scope="main docs", when="2026-10-18 indefinite")]
    )
    def test_a_changed_grant_is_not_taken_for_the_one_already_announced(self, team, changed):
        n, seen = team.orchestrator(), set()
        for rows in ([], [row(scope="main docs")], [changed]):
            team.write(n, rows=rows)
            team.apply(n)
            seen.add(team.audit_comment(n).id)
        assert len(seen) == 3

    def test_a_grant_added_while_the_body_was_broken_is_announced_when_it_works(self, team):
        n = team.orchestrator()
        team.write(n, rows=[row()], holder="host: none")
        team.apply(n)
        team.write(n, rows=[row()])
        team.apply(n)
        assert "An indefinite grant" in team.audit_comment(n).text

    def test_many_at_once_are_counted(self, team):
        n = team.orchestrator()
        team.apply(n)
        team.write(n, rows=[row(f"step {i}") for i in range(9)])
        team.apply(n)
        assert "And 4 more." in team.audit_comment(n).text

    def test_a_grant_that_lands_during_our_run_is_not_missed(self, team):
        n = team.orchestrator()

        def agent():
            team.write(n, rows=[row("deploy")])
            team.advance(seconds=2)

        team.before(is_post, agent)
        team.apply(n)
        assert "An indefinite grant" in team.audit_comment(n).text


@pytest.mark.parametrize("seed", range(4))
def test_whatever_people_do_one_run_settles_it(team, seed):
    chance = random.Random(seed)
    n = team.orchestrator()
    pool = [row("merge"), row("deploy & ship"), row("tag 🚀", when="soon"), *BAD]
    acts = [
        lambda by: team.write(n, by=by, rows=chance.sample(pool, chance.randrange(4))),
        lambda by: team.write(n, by=by, rows=pool[:2], holder=held(since=team.now())),
        lambda by: team.write(n, by=by, rows=pool[1:2], holder="host: none"),
        lambda by: team.edit(n, by=by, body="gone"),
        lambda by: team.checkpoint(n, by=by),
        lambda by: team.label(n, chance.choice(labels.STATUS), by=by),
        lambda by: team.unlabel(n, labels.MARKER, by=chance.choice(["eve", tidying_bot(team)])),
        lambda by: [
            team.edit_comment(n, c.id, c.text + " x", by=by) for c in team.audit_comments(n)
        ],
        lambda by: [team.delete_comment(n, c.id, by=by) for c in team.audit_comments(n)],
    ]
    for _ in range(20):
        for act in chance.choices(acts, k=chance.randint(1, 3)):
            act(chance.choice(["ada", "eve"]))
        team.apply(n)
        assert (team.status(n), len(team.audit_comments(n))) == ({team.check(n).status}, 1)
