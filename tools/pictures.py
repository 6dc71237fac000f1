"""Renews the pictures in docs/images. Run it as `python -m tools.pictures`; it needs Chromium."""

import tempfile
from pathlib import Path
from urllib.parse import quote

from cadre_audit.rendering.parsers import cmark_html
from tools import browser, organisation
from tools.builders import row
from tools.receiver.databases import Sqlite
from tools.simulators.github import GitHubSimulator
from tools.team import Team

IMAGES = Path(__file__).parents[1] / "docs/images"
_LIKE_GITHUB = """
body { margin: 12px; padding: 2px 16px; border: 1px solid #d1d9e0; border-radius: 6px;
  font: 14px/1.5 system-ui, sans-serif; color: #1f2328; }
p, ul, details, table, h3 { margin: 14px 0; }
ul { padding-left: 28px; }
a { color: #0969da; }
code { font: 85% monospace; padding: 0.2em 0.4em; border-radius: 6px; background: #818b981f; }
table { border-collapse: collapse; }
th, td { padding: 6px 13px; border: 1px solid #d1d9e0; }
"""


def page(chromium):
    reports = organisation.reports(80)
    with tempfile.TemporaryDirectory() as folder:
        receiver = organisation.receiver(Sqlite(folder), [each.place for each in reports], folder)
        organisation.store(receiver, reports)
        with browser.serving(receiver) as home:
            chromium.screen(1240, 800)
            chromium.get(home)
            second_row = chromium.all("tbody tr")[1].rect
            chromium.screen(1240, int(second_row["y"] + second_row["height"]))
            chromium.save_screenshot(IMAGES / "page.png")


def comment(chromium):
    with GitHubSimulator() as hub:
        team = Team(hub)
        lasts = f"{team.now():%F} indefinite"
        rows = [row("open pull requests", scope="feature branches", when=lasts)]
        n = team.orchestrator("Billing", rows=rows)
        team.checkpoint(n)
        team.apply(n)
        team.write(n, by="eve", rows=[*rows, row("force push", scope="every branch", when=lasts)])
        team.apply(n)
        html = cmark_html(team.audit_comment(n).text)
    chromium.screen(860, 200, scale=1.25)
    document = f"<!doctype html><style>{_LIKE_GITHUB}</style>{html}"
    chromium.get(f"data:text/html;charset=utf-8,{quote(document)}")
    chromium.screen(860, int(chromium.all("body")[0].rect["height"]) + 25, scale=1.25)
    chromium.save_screenshot(IMAGES / "comment.png")


if __name__ == "__main__":
    with browser.Chromium() as running:
        page(running)
        comment(running)
