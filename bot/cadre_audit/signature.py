"""How an audit comment is recognised. ADO strips hidden markers, so the mark is a heading."""

import html
import re

from cadre_audit.model import Comment, Item, TrackerKind

HEADING = "cadre-audit"
_MARKDOWN_HEADING = re.compile(rf"### {HEADING}[ \r]*+(?:\n|$)")
_HTML_HEADING = re.compile(rf"\s*+<h3\b[^<>]*+>\s*+{HEADING}\s*+</h3>")


def has_heading(text: str, tracker: TrackerKind) -> bool:
    return bool((_HTML_HEADING if tracker == "ado" else _MARKDOWN_HEADING).match(text))


def is_ours(comment: Comment, tracker: TrackerKind) -> bool:
    return comment.by_us and has_heading(comment.text, tracker)


def is_tampered(comment: Comment) -> bool:
    return bool(comment.edited) and comment.editor != comment.author


def our_comments(item: Item) -> list[Comment]:
    """Lowest id first."""
    ours = (comment for comment in item.comments if is_ours(comment, item.place.tracker))
    return sorted(ours, key=lambda comment: int(comment.id))


def lines(text: str, tracker: TrackerKind) -> list[str]:
    """A comment's text in a form that the tracker's storing of it does not change."""
    if tracker != "ado":
        return [line for raw in text.split("\n") if (line := raw.strip())]
    blocks = re.split(r"</(?:h3|p|li)>", text)
    bare = (html.unescape(re.sub(r"<[^<>]*+>", "", block)) for block in blocks)
    return [line for block in bare if (line := " ".join(block.split()))]
