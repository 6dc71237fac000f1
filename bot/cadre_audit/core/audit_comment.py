"""Recognises an audit comment and its record, by visible text: ADO would strip a hidden mark."""

import re

from cadre_audit.core.traits import Traits

HEADING = "cadre-audit"
APPROVE = "/cadre-audit approve"
RECORD_WORD = "cadre-audit-record"
# Its version and content. Users' text in our comment never starts a line or a paragraph.
RECORD_LINE = re.compile(rf"(?:\n|<p\b[^<>]*+>\s*+){RECORD_WORD} v(\d++) ([\w-]++)", re.ASCII)
_MARKDOWN_HEADING = rf"### {HEADING}[ \r]*+(?:\n|$)"
_HTML_HEADING = rf"\s*+<h3\b[^<>]*+>\s*+{HEADING}\s*+</h3>"


def has_heading(text: str, traits: Traits) -> bool:
    return bool(re.match(_HTML_HEADING if traits.html else _MARKDOWN_HEADING, text))


def approval(*ids: str) -> str:
    """Words the comment that approves these findings."""
    return " ".join([APPROVE, *ids])
