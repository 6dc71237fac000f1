"""The report for a terminal."""

from click import unstyle

from cadre_audit.output import terminal
from cadre_audit.output.results import Results
from tools.builders import body, orchestrator, report, row


def lines(width):
    results = Results()
    results.add(report(orchestrator("local", body(rows=[row(scope="main <!-- and prod -->")]))))
    return unstyle(terminal.render(results, width)).split("\n")


def test_a_message_stays_on_one_line_for_grep():
    [line] = [line for line in lines(None) if "ledger-hidden" in line]
    assert line.endswith("cadre acts on it all the same.")


def test_a_narrow_terminal_wraps_all_but_a_command():
    assert max(map(len, lines(None))) > 100
    assert max(map(len, lines(60))) <= 60
    assert [line for line in lines(60) if line.count("`") % 2] == []
