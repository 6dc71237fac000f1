"""Finds audit comments, and what their author wrote in them."""

import re

from cadre_audit.core.audit_comment import RECORD_LINE, has_heading
from cadre_audit.core.model import Comment, Item, Revision
from cadre_audit.core.traits import Traits
from cadre_audit.reading.text import html_text


def is_tampered(comment: Comment) -> bool:
    return bool(comment.edited) and comment.editor != comment.author


def is_audit(comment: Comment, traits: Traits) -> bool:
    """Goes by its author's own words: a checkpoint that someone gave our heading is not ours."""
    if not is_tampered(comment):
        return has_heading(comment.text, traits)
    own = [each.text for each in comment.versions if each.editor == comment.author and each.text]
    return any(has_heading(text, traits) for text in own or [comment.text] * comment.by_bot)


def ours(item: Item) -> list[Comment]:
    """Lists the audit comments of our own identity, lowest id first."""
    found = (each for each in item.comments if each.by_us and is_audit(each, item.place.traits))
    return sorted(found, key=lambda comment: int(comment.id))


def is_about_an_orchestrator(comment: Comment) -> bool:
    """Tells such an audit comment from one about a ticket that was claimed twice."""
    version = authors_version(comment)
    text = (version and version.text) or comment.text
    return bool(RECORD_LINE.search(text) or first_release_verdict(text))


def any_on_an_orchestrator(item: Item) -> bool:
    """Tells whether we, or another bot, have audited the item as an orchestrator."""
    by_auditors = (each for each in item.comments if each.by_us or each.by_bot)
    audits = (each for each in by_auditors if is_audit(each, item.place.traits))
    return any(map(is_about_an_orchestrator, audits))


def authors_version(comment: Comment) -> Revision | None:
    """Gives the comment as its author last left it, unless that is erased or has aged out."""
    if not is_tampered(comment) and (at := comment.edited or comment.created):
        return Revision(text=comment.text, editor=comment.author, at=at)
    for version in reversed(comment.versions):
        if version.editor == comment.author:
            return version if version.text else None
        if version.after_gap:
            break
    return None


def first_release_verdict(text: str) -> tuple[bool, list[str]] | None:
    """Reads whether a comment of release 0.1.0 says Pass, and the rules that it fails."""
    verdict = re.match(r"\W*+cadre-audit\W*+(Pass|Fail):(.*)", html_text(text[:2000]))
    return verdict and (verdict[1] == "Pass", re.findall(r"[a-z-]+", verdict[2]))
