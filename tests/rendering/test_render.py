"""Drawing a page."""

import subprocess
import sys

import pytest

from cadre_audit.core.traits import TRAITS
from cadre_audit.reading import parse_body
from cadre_audit.rendering import hidden_in_comment, look_at_body, plain, render
from tools.builders import body, row


def read(tracker, **parts):
    return parse_body(body(tracker, **parts), TRAITS[tracker])


@pytest.mark.parametrize("tracker", ["github", "ado"])
def test_a_long_ledger_draws_no_more_lines_than_a_short_one(tracker):
    def drawn(count):
        ledger = read(tracker, rows=[row(scope="`feat/*` my_branch é [#1](a.md)")] * count)
        left_out = plain.rows_to_leave_out(ledger, TRAITS[tracker].html)
        return [len(page.lines) for page in render.draw(ledger.text, tracker != "ado", left_out)]

    assert drawn(500) == drawn(2)


@pytest.mark.parametrize("tracker", ["github", "ado"])
def test_a_row_among_many_plain_ones_is_found_with_its_line(tracker):
    ledger = read(tracker, rows=[*[row()] * 9, row(scope="ma\u200bin"), *[row()] * 9])
    [(hidden, cover)] = look_at_body(ledger, TRAITS[tracker]).hidden
    assert (hidden.number, cover.cause, cover.line) == (10, "characters", hidden.line)


@pytest.mark.parametrize(("label", "hidden"), [("docs", 0), ("and prod", 1)])
def test_a_links_label_in_a_row_may_only_be_a_name(label, hidden):
    ledger = read("github", rows=[row(scope=f"[main][{label}]")], repos=f"\n[{label}]: a.md")
    assert len(look_at_body(ledger, TRAITS["github"]).hidden) == hidden


def test_a_links_address_does_not_vouch_for_its_label():
    ledger = read("github", rows=[row(scope="[main][and prod]")], repos="\n[and prod]: and/prod.md")
    assert look_at_body(ledger, TRAITS["github"]).hidden


def test_text_below_the_table_does_not_vouch_for_a_row():
    text = body(rows=[row(scope="main </td>")]).replace("## Holder", "<!--</td>-->\n## Holder")
    assert look_at_body(parse_body(text, TRAITS["github"]), TRAITS["github"]).hidden


def test_a_cover_keeps_the_start_of_its_text():
    secret = " ".join(f"word{n}" for n in range(200))
    [cover] = hidden_in_comment(f"Ship <!-- {secret} -->", TRAITS["github"])
    assert cover.text == secret[:400]


@pytest.mark.skipif(sys.platform == "win32", reason="nothing is freed there")
def test_rendering_again_takes_no_more_memory():
    script = (
        "import psutil; from cadre_audit.rendering.parsers import cmark_html\n"
        "def used(): return psutil.Process().memory_info().rss\n"
        "cmark_html(text := '- *a*\\n' * 5000); before = used()\n"
        "for _ in range(30): cmark_html(text)\n"
        "print(used() - before)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert int(run.stdout) < 8_000_000


def test_a_word_shown_elsewhere_does_not_vouch_for_a_row():
    scope = '<a href="a.md" href="prod">main</a>'
    ledger = read("github", rows=[row(scope=scope)], repos="[a] [a]\n\n[a]: prod.md")
    assert look_at_body(ledger, TRAITS["github"]).hidden


def test_a_cover_quotes_nothing_that_we_added():
    [cover] = hidden_in_comment("<h2>a</h2><!-- <tr><push it> -->", TRAITS["ado"])
    assert cover.text.strip() == "<tr><push it>"


@pytest.mark.parametrize(
    ("opener", "cause", "line"),
    [("<svg>", "element", 7), ("1. <template>", "element", 7), ("</div>", "html", 11)],
)
def test_what_is_left_open_is_named_with_its_line(opener, cause, line):
    text = body(rows=[row()]).replace("## Ledger", f"{opener}\n## Ledger")
    [(_, cover)] = look_at_body(parse_body(text, TRAITS["github"]), TRAITS["github"]).hidden
    assert (cover.cause, cover.line) == (cause, line)
