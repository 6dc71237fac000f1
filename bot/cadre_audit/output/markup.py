"""Writes our sentences in Markdown and in HTML, with users' text inert in both."""

import re
from urllib.parse import quote as percent_encode

from cadre_audit.core.audit_comment import approval
from cadre_audit.core.model import Finding
from cadre_audit.core.quoting import pieces, quote, row_numbers
from cadre_audit.core.traits import Traits


class Markdown:
    """A sentence is Markdown already: users' text stands in code spans."""

    def text(self, sentence: str) -> str:
        return sentence

    def strong(self, words: str) -> str:
        return f"**{words}**"

    def link(self, label: str, url: str | None) -> str:
        return f"[{label}]({_safe(url)})" if is_web(url) else label

    def mention(self, login: str, identity: str | None) -> str:
        return f"@{login}" if re.fullmatch(r"[\w-]+", login, re.ASCII) else quote(login)

    def heading(self, words: str) -> str:
        return f"### {words}\n\n"

    def paragraph(self, content: str) -> str:
        return f"{content}\n\n"

    def bullets(self, entries: list[str]) -> str:
        return "".join(f"- {entry}\n" for entry in entries) + "\n" if entries else ""

    def lines(self, first: str, second: str) -> str:
        return f"{first} <br>{second}"

    def row(self, cells: list[str]) -> str:
        return " | ".join(map(_table_cell, cells))

    def table(self, header: list[str], rows: list[list[str]]) -> str:
        lines = map(self.row, [header, ["---"] * len(header), *rows])
        return "".join(f"| {line} |\n" for line in lines) + "\n" if rows else ""

    def folded(self, summary: str, content: str) -> str:
        return f"<details><summary>{summary}</summary>\n\n{content}</details>\n\n"

    def machine_line(self, summary: str, line: str) -> str:
        return self.folded(summary, f"```\n{line}\n```\n\n")


class Html(Markdown):
    """Writes HTML, with only the tags that ADO's sanitiser is known to keep."""

    def text(self, sentence: str) -> str:
        return "".join(
            f"<code>{_escape(piece)}</code>" if is_code else _escape(piece)
            for piece, is_code in pieces(sentence)
        )

    def strong(self, words: str) -> str:
        return f"<b>{words}</b>"

    def link(self, label: str, url: str | None) -> str:
        return f'<a href="{_escape(_safe(url))}">{label}</a>' if is_web(url) else label

    def mention(self, login: str, identity: str | None) -> str:
        if not identity:
            return self.text(quote(login))
        mention = f"version:2.0,{_escape(identity, quotes=True)}"
        return f'<a href="#" data-vss-mention="{mention}">@{_escape(login)}</a>'

    def heading(self, words: str) -> str:
        return f"<h3>{words}</h3>"

    def paragraph(self, content: str) -> str:
        return f"<p>{content}</p>"

    def bullets(self, entries: list[str]) -> str:
        return f"<ul>{''.join(f'<li>{entry}</li>' for entry in entries)}</ul>" if entries else ""

    def row(self, cells: list[str]) -> str:
        return ", ".join(cells)

    def table(self, header: list[str], rows: list[list[str]]) -> str:
        return self.bullets([f"{header[0]} {first}: {self.row(rest)}" for first, *rest in rows])

    def folded(self, summary: str, content: str) -> str:
        return self.paragraph(self.strong(summary)) + content

    def machine_line(self, summary: str, line: str) -> str:
        return self.paragraph(line)


def for_tracker(traits: Traits) -> Markdown:
    return Html() if traits.html else Markdown()


def place_of(finding: Finding, traits: Traits) -> str:
    """Says where a finding is. Nobody sees the lines of an ADO description."""
    if finding.rows:
        return f"ledger {row_numbers(finding.rows)}"
    return f"line {finding.line}" if finding.line and not traits.html else ""


def finding_entry(finding: Finding, traits: Traits, out: Markdown) -> str:
    place = out.link(place_of(finding, traits) or ("see it" if finding.url else ""), finding.url)
    name = f"{out.strong(finding.level.title())} {out.text(f'`{finding.rule}`')}"
    entry = out.lines(
        f"{name}{f' ({place})' if place else ''}: {out.text(finding.message)}",
        f"{out.strong('Fix:')} {out.text(finding.fix)}",
    )
    if not finding.id:
        return entry
    return out.lines(entry, out.text(f"To approve, comment `{approval(finding.id)}`"))


def is_web(url: str | None) -> bool:
    return bool(url and url.startswith(("https://", "http://")))


def _safe(url: str | None) -> str:
    return percent_encode(url or "", safe=":/?#&=%@+,;")


def _escape(text: str, *, quotes: bool = False) -> str:
    import html  # it loads a table of all entities, and only ADO needs it

    return html.escape(text, quotes).encode("ascii", "xmlcharrefreplace").decode()


def _table_cell(content: str) -> str:
    # Parsers disagree on a backslash before an escaped bar, and one of them ends the code span.
    return content.replace("\\|", "\\ |").replace("|", "\\|")
