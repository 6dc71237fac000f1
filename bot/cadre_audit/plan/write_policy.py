"""Checks each write of an audit against what we promise to write, whatever the plan says."""

from cadre_audit.audit import our_comments
from cadre_audit.audit.claims import mark_to_return
from cadre_audit.core import labels
from cadre_audit.core.audit_comment import has_heading
from cadre_audit.core.errors import AuditError
from cadre_audit.core.model import DeleteComment, Item, PostComment, Relabel, Write


def admit(item: Item, write: Write, just_removed: tuple[str, ...] = ()) -> None:
    if item.read_only or not _is_allowed(item, write, just_removed):
        raise AuditError(f"A write outside the write policy was stopped ({type(write).__name__}).")


def _is_allowed(item: Item, write: Write, just_removed: tuple[str, ...]) -> bool:
    if isinstance(write, Relabel):
        removal = mark_to_return(item)
        addable = {*labels.STATUS, labels.MARKER, *just_removed, removal and removal.subject}
        marks = set(write.remove) & set(item.marks)
        others = {label.lower() for label in write.remove if label not in marks}
        leaves_a_mark = not marks or marks < set(item.marks)
        return addable.issuperset(write.add) and others <= {*labels.STATUS} and leaves_a_mark
    ours = {comment.id for comment in our_comments.ours(item)}
    if isinstance(write, DeleteComment):
        return write.id in ours
    targets_ours = isinstance(write, PostComment) or write.id in ours
    return targets_ours and has_heading(write.text, item.place.traits)
