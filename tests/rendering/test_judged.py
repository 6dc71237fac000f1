"""cmark-gfm and html5lib, with none of our code between them, judge what a passing body shows."""

import re
from html import unescape
from itertools import accumulate

import cmarkgfm
import html5lib
from cmarkgfm.cmark import Options
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cadre_audit.core.traits import TRAITS
from cadre_audit.reading import parse_body
from cadre_audit.rendering import Sight, compare, plain, render
from tools.builders import FREE, HEADER, body, orchestrator, report, row

HEAD = f"| {' | '.join(HEADER)} |"
RULER = "| --- | --- | --- | --- | --- |"
GRANT = f"| {' | '.join(row())} |"
PAIRS = [
    *(("<!--", "-->"), ("<?", "?>"), ("<![CDATA[", "]]>"), ("<!X", ">"), ("<!x", ">")),
    *(("<details>", "</details>"), ("<details open>", "</details>")),
    ("<DETAILS\n>", "</details >"),
    *(("<div hidden>", "</div>"), ("<span hidden>", "</span>"), ("<b hidden>", "</b>")),
    *(("<div title='", "'>"), ('<a title="', '">'), ("<div", ">"), ("<div>", "</div>")),
    *((f"<{tag}>", f"</{tag}>") for tag in ("pre", "script", "textarea", "template", "svg", "p")),
    *(("<table><tr><td>", "</td></tr></table>"), ("<source", ">"), ("<search", ">")),
    *(("~~~", "~~~"), ("```", "```"), ("````", "```"), ("`", "`"), ("``", "``"), ("~~", "~~")),
    *(("[](", ")"), ("[a](<", ">)"), ("[a](u '", "')"), ("![", "](u)"), ("[a][", "]")),
    *(("[a]: u '", "'"), ("[", "]: u"), ("[a]: <", ">"), ("[^n]: ", ""), ("<!-- -- ", " -->")),
    *(("<http://a/", ">"), ("http://a.b/", " "), ("www.a.b/", " "), ("[a](", ")"), ("*", "*")),
]  # fmt: skip
LOOSE = [
    *("", " ", "text", "|", "\\", "\\|", "a | b", "-|-", "|-|", ":-:", "---", "==="),
    *("-", "1.", "#", "[a]: u\n", "\n\n", "x\n:-:|-", "-|", "[a]:"),
    *("[a]: u", "[a]", "[^n]", "<x>", "<br>", "</td>", "</table>", "<td>", "<summary>", "&#8203;"),
    *("# Other", "### Ledger", " ## Ledger", "<h2>Ledger</h2>", "Other\n---", "(", ")", "'"),
    *("\r", "\v", "\f", "\0", "\x1c", "\x85", "\xa0", "\u2028", "\ufeff", "\u200b", "\u202e", "\t"),
    *(HEAD, RULER, GRANT, f"{HEAD[1:]}\n{RULER}\n{GRANT[1:]}\n", "<details>", "<details>", "<!--"),
]  # fmt: skip
MARKS = [*LOOSE, *(mark for pair in PAIRS for mark in pair)]
INDENTS = [
    "  2. ",
    "-    ",
    "> - ",
    "     ",
    "",
    "",
    "",
    "",
    " ",
    "  ",
    "    ",
    "\t",
    "> ",
    "- ",
    "1. ",
    "2. ",
    "a ",
    "\xa0",
    "[^n]: ",
]
GLUE = ["", "", " ", "\n", "\n", "\n\n"]


def noise(random, depth=0):
    if depth > 2 or random.random() < 0.4:
        return random.choice(MARKS)
    inner = random.choice(GLUE).join(noise(random, depth + 1) for _ in range(random.randint(1, 2)))
    opener, closer = random.choice(PAIRS) if random.random() < 0.6 else ("", "")
    return random.choice(INDENTS) + random.choice(GLUE).join([opener, inner, closer])


def hostile_body(random):
    """A healthy body, with markup put between, around and inside its lines."""
    grants = [f"| {' | '.join(row(action))} |" for action in ("merge", "deploy")]
    lines = ["## Purpose", "Ship.", "", "## Repos", "", "## Ledger", HEAD, RULER, *grants, ""]
    for _ in range(random.randint(1, 3)):
        at = random.randint(1, len(lines) - 1)
        opener, closer = random.choice(PAIRS)
        match random.choice(["purpose", "purpose", "between", "around", "indent", "cell", "edge"]):
            case "purpose":
                lines.insert(random.randint(1, 5), noise(random))
            case "between":
                lines.insert(at, noise(random))
            case "around":
                lines.insert(random.randint(at, len(lines)), random.choice(GLUE) + closer)
                lines.insert(at, random.choice(INDENTS) + opener + random.choice(GLUE))
            case "indent":
                indent = random.choice(INDENTS)
                lines[at:] = [indent + line if line[:1] == "|" else line for line in lines[at:]]
            case "cell":
                secret = f"main {opener}{random.choice(['', *LOOSE])} everywhere{closer}"
                lines = [
                    line.replace("main", secret, 1) if "deploy" in line else line for line in lines
                ]
            case "edge":
                mark = random.choice(LOOSE)
                lines[at] = random.choice([mark + lines[at], lines[at] + mark])
    return "\n".join([*lines, "## Holder", FREE, ""])


def is_veiled(element):
    return (
        element.tag in ("template", "{http://www.w3.org/2000/svg}svg")
        or "hidden" in element.attrib
        or "data-footnotes" in element.attrib
        or (element.tag == "details" and "open" not in element.attrib)
    )


def in_view(element):
    if not isinstance(element.tag, str) or is_veiled(element):
        return ""
    return (element.text or "") + "".join(in_view(child) + (child.tail or "") for child in element)


def elements_in_view(element):
    if isinstance(element.tag, str) and not is_veiled(element):
        yield element
        for child in element:
            yield from elements_in_view(child)
    elif element.tag == "details" and (summary := element.find("summary")) is not None:
        yield from elements_in_view(summary)


def ledger_on_github(text):
    """The cells in view of each row under the Ledger heading, by the line that cadre counts."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES | Options.CMARK_OPT_SOURCEPOS
    html = cmarkgfm.github_flavored_markdown_to_html(text.replace("\0", "\ufffd"), options)
    ends = re.findall("\r\n|\r|\n", text)
    lines = [0, *accumulate((end != "\r" for end in ends), initial=1)]
    rows, under_ledger = {}, False
    page = html5lib.parse(f"<!doctype html><body>{html}", namespaceHTMLElements=False)
    for element in elements_in_view(page):
        if element.tag in ("h1", "h2", "h3"):
            is_ledger = re.findall(r"\w+", in_view(element)) == ["Ledger"]
            under_ledger = is_ledger or (under_ledger and element.tag == "h3")
        elif under_ledger and element.tag == "tr" and (position := element.get("data-sourcepos")):
            rows[lines[int(position.partition(":")[0])]] = [in_view(cell) for cell in element]
    return rows


def words(cell):
    """Bare tags and a link's plain address are allowed not to show."""
    bare = re.sub(r"</?\w+( open| hidden)? ?/?>|(?<=\w\])\(<? ?[^ ]* ?>?\)|\[\^n\]", " ", cell)
    return re.findall("[a-z0-9]{4,}", unescape(bare))


def judge(text, tracker="github"):
    """Whether the body passed with grants in force; if so, they all show."""
    item = orchestrator(tracker, text)
    granted = [each for each in parse_body(item.body, item.place.traits).rows if each.grants("ada")]
    if not granted or report(item).status == "fail":
        return False
    shown = ledger_on_github(item.body)
    for grant in granted:
        assert len(shown.get(grant.line, ())) >= 5, text
        for read, seen in zip(grant.cells, shown[grant.line], strict=False):
            assert all(word in seen for word in words(read)), text
            assert not re.search("[\u200b\u202e]", seen), text
    return True


THOROUGH = settings(max_examples=2000, suppress_health_check=list(HealthCheck))


def test_no_body_passes_while_a_grant_does_not_show():
    judged = []

    @THOROUGH
    @given(st.randoms(use_true_random=True).map(hostile_body), st.sampled_from(["github", "local"]))
    def check(text, tracker):
        judged.append(judge(text, tracker))

    check()
    assert 0.25 < sum(judged) / len(judged) < 0.75


def test_the_judge_can_tell_a_hidden_row():
    assert len(ledger_on_github(body(rows=[row()]))) == 2
    for purpose in ("<!--", "<details>", "~~~", "<div hidden>"):
        assert ledger_on_github(body(rows=[row()], purpose=purpose)) == {}


def test_a_body_that_skips_the_parser_has_nothing_for_it_to_find():
    skipped = []

    @THOROUGH
    @given(st.randoms(use_true_random=True).map(hostile_body))
    def check(text):
        read = parse_body(text, TRAITS["github"])
        if read.readable and plain.is_plain(read.text):
            skipped.append(text)
            assert compare(read, *render.draw(read.text, markdown=True)) == Sight()

    check()
    assert len(skipped) > 50


PROSE = [
    *(" ", " ", " ", "\n", "\n\n", "- ", "> ", "    ", "\xa0", "\r", "www.a.b/", "http://a.b/"),
    *("`", "`a`", "`<a b c>`", "`<!--`", "`a]: b`", "`a|b`", "`](a b)`", "`\\tiny`", "`% a`"),
    *("[a](b.md)", "[#1](https://a.b/c?d=e)", "[a ", "]", "!", "(", ")", "*", "\\", ":-:", ":"),
    *("$$ ", "$", "% a", "\\tiny", "&", "#8203;", "zwj;", "<", "b c>", "~", "word"),
    *("## Ledger\n", f"## Ledger\n{HEAD}\n{RULER}\n", f"{GRANT}\n"),
]  # fmt: skip


def test_prose_that_skips_the_parser_hides_nothing():
    skipped = []

    @settings(THOROUGH, max_examples=300)
    @given(st.randoms(use_true_random=True))
    def check(random):
        for _ in range(100):
            text = "".join(random.choices(PROSE, k=random.randint(2, 7)))
            if plain.is_plain(text) and re.search("[`$<&|]|]\\(", text):
                skipped.append(text)
                assert not any(page.covers for page in render.draw(text, markdown=True)), text

    check()
    assert len(skipped) > 2000


def test_leaving_plain_rows_out_changes_no_verdict():
    shortened = []

    def verdicts(read, left_out):
        sights = [compare(read, page) for page in render.draw(read.text, True, left_out)]
        return [([row for row, _ in each.hidden], each.struck, each.lost_marks) for each in sights]

    @settings(THOROUGH, max_examples=500)
    @given(st.randoms(use_true_random=True).map(hostile_body))
    def check(text):
        read = parse_body(text.replace(GRANT, f"{GRANT}\n{GRANT}"), TRAITS["github"])
        if read.readable and (left_out := plain.rows_to_leave_out(read, html=False)):
            shortened.append(text)
            assert verdicts(read, left_out) == verdicts(read, []), text

    check()
    assert len(shortened) > 200
