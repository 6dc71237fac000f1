"""Rules for what only history shows: who wrote a row, changed the words, or took the item."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cadre_audit.audit.case import Case
from cadre_audit.audit.catalogue import Family, Hit, about_rows, with_history
from cadre_audit.core.model import Act
from cadre_audit.core.quoting import quote, row_numbers, utc, who
from cadre_audit.reading import checkpoints
from cadre_audit.reading.body import Row

if TYPE_CHECKING:
    from cadre_audit.audit.journal.origins import Suspicion

rule = Family("What only history shows").rule

_REMOVE_OR_APPROVE = "Remove it or, if you do allow it, approve it."
_TRUST_THEM = "People who may edit it belong under `trusted` in the config."


def _suspected(
    case: Case, rows: list[Row], *wanted: "Suspicion"
) -> Iterator[tuple["Suspicion", Act, list[Row]]]:
    """Groups the rows that are in doubt by the edit that made them so."""
    found: dict[tuple[Suspicion, Act], list[Row]] = defaultdict(list)
    for row in rows:
        origin = case.origin(row)
        if origin and origin.act and origin.suspicion and origin.suspicion in wanted:
            found[origin.suspicion, origin.act].append(row)
    return ((suspicion, act, rows) for (suspicion, act), rows in found.items())


def _named(case: Case, rows: list[Row]) -> str:
    action = f" ({quote(case.cells(rows[0])[1], 40)})" if len(rows) == 1 else ""
    return row_numbers(row.number for row in rows) + action


def _url(case: Case, act: Act) -> str | None:
    urls = (revision.url for revision in reversed(case.item.revisions) if revision.at == act.at)
    return next(urls, case.item.url)


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:]


@rule(
    "ledger-forged",
    "error",
    "A row in the owner's name was written, changed or made readable by someone untrusted.",
    where=with_history,
)
def ledger_forged(case: Case) -> Iterator[Hit]:
    owners_rows = list(filter(case.is_owners, case.reading.body.rows))
    for suspicion, act, rows in _suspected(
        case, owners_rows, "forged", "maybe-forged", "made-readable"
    ):
        if case.journal.trust.is_pardoned(act) and {*rows}.isdisjoint(case.granting_rows):
            continue
        editor, named, edit = who(act.by), _named(case, rows), f"in the edit of {utc(act.at)}"
        deed = {
            "forged": f"{editor} wrote {named} in the owner's name, {edit}",
            "maybe-forged": f"an erased revision hides who wrote {named}: maybe {editor}, {edit}",
            "made-readable": f"{editor} put {named} in force {edit}, by making it readable",
        }[suspicion]
        yield about_rows(
            rows,
            f"{_sentence(deed)}. cadre takes it for the owner's word.",
            _REMOVE_OR_APPROVE,
            url=_url(case, act),
            fixable=suspicion != "made-readable",
            act=act,
        )


@rule(
    "history-gap",
    "note",
    "History does not tell who wrote a grant. An error if someone untrusted could have gained by "
    "that, or if our record of it was destroyed.",
    where=with_history,
)
def history_gap(case: Case) -> Iterator[Hit]:
    for suspicion, act, rows in _suspected(
        case, case.granting_rows, "unknown", "suspect", "record-lost"
    ):
        cause = {
            "unknown": "",
            "suspect": f", and {who(act.by)} made the next edit, on {utc(act.at)}",
            "record-lost": ", and our record of them was deleted or erased",
        }[suspicion]
        yield about_rows(
            rows,
            f"The revisions that would vouch for {_named(case, rows)} are gone{cause}. "
            "cadre honours it all the same.",
            _REMOVE_OR_APPROVE,
            level="error" if cause else None,
            act=act if suspicion == "suspect" else Act(act.id, act.at, None),
        )


@rule(
    "lost-update",
    "error",
    "A removed grant came back within 10 minutes, in a write that also changed something else.",
    where=with_history,
)
def lost_update(case: Case) -> Iterator[Hit]:
    for _, act, rows in _suspected(case, case.granting_rows, "revived"):
        yield about_rows(
            rows,
            f"The edit of {utc(act.at)} brought back {_named(case, rows)} just after its removal, "
            "as from a stale copy. cadre honours it again.",
            _REMOVE_OR_APPROVE,
            url=_url(case, act),
            fixable=True,
            act=act,
        )


@rule(
    "owner-changed",
    "error",
    "Someone untrusted replaced the owner. After a proper handover it is a warning, until the "
    "new owner's first checkpoint.",
    where=with_history,
)
def owner_changed(case: Case) -> Iterator[Hit]:
    if not (change := case.journal.trust.change):
        return
    act, former, new = change.act, who(change.former), who(change.new)
    if not change.is_proper:
        deed = f"{who(act.by)} made {new} the owner in place of {former}, on {utc(act.at)}"
        unseen = f"{new} is assigned in place of {former}, and history does not show how"
        yield Hit(
            f"{_sentence(deed if act.by else unseen)}. "
            "cadre now takes the new owner's rows and checkpoints, and no others.",
            f"Assign {former} again, or have {former} or someone under `trusted` approve it.",
            act=act,
        )
    elif all((each.comment.created or act.at) < act.at for each in case.reading.checkpoints) and (
        not change.is_return
        or checkpoints.by_owner(case.item.comments, change.former or "", case.traits)
    ):
        yield Hit(
            f"The orchestrator went from {former} to {new}. cadre no longer reads the checkpoints "
            f"of {former}, so the agent resumes without their decisions.",
            f"Have {new} post a checkpoint that carries them over.",
            level="warning",
            act=act,
        )


@rule(
    "untrusted-edit",
    "error",
    "Someone untrusted changed the title, or words outside the Ledger's rows and the Holder, and "
    "their change still stands.",
    where=with_history,
)
def untrusted_edit(case: Case) -> Iterator[Hit]:
    journal = case.journal
    for text in (journal.prose, journal.title) if journal.trust.owner else ():
        for act in text.unresolved:
            editor = quote(act.by) if act.by else "Someone whom history does not name"
            yield Hit(
                f"{editor} changed the words of {text.part} on {utc(act.at)}. "
                "The agent takes them for the owner's.",
                f"Undo the change, or approve it. {_TRUST_THEM}",
                url=_url(case, act),
                act=act,
            )


@rule(
    "checkpoint-edited",
    "error",
    "Someone untrusted edited a checkpoint that was or became the winner, or the winner is hidden. "
    "A warning if someone trusted edited the winner.",
    where=with_history,
)
def checkpoint_edited(case: Case) -> Iterator[Hit]:
    journal = case.journal
    urls = {comment.id: comment.url for comment in case.item.comments}
    for comment_id, acts in journal.comments.edits.items():
        for act in acts:
            yield Hit(
                f"{_sentence(who(act.by))} edited a checkpoint of the owner's on {utc(act.at)}. "
                "The agent may have resumed from that text, and built on it.",
                "Put the text back as it was, or check it and the later checkpoints and approve.",
                url=urls.get(comment_id),
                act=act,
            )
    for comment in (checkpoint.comment for checkpoint in case.reading.candidates):
        if comment.hidden:
            yield Hit(
                "The winning checkpoint is hidden, so people pass over it. cadre resumes from it.",
                "Unhide it, or let the agent write a new checkpoint.",
                url=comment.url,
            )
        is_as_posted = comment.versions and comment.versions[0].text == comment.text
        if comment.edited and not (is_as_posted or comment.id in journal.comments.outsiders):
            yield Hit(
                f"{_sentence(who(comment.editor))} edited the winning checkpoint on "
                f"{utc(comment.edited)}. cadre resumes from the edited text.",
                "Check that nothing is lost or wrong, then let the agent write a new checkpoint.",
                url=comment.url,
                level="warning",
                by=comment.editor,
            )


@rule(
    "checkpoint-deleted",
    "error",
    "Someone untrusted deleted a comment of the owner's that may have been the winning checkpoint.",
    where=with_history,
)
def checkpoint_deleted(case: Case) -> Iterator[Hit]:
    for act in case.journal.comments.deletions:
        yield Hit(
            f"{_sentence(who(act.by))} deleted a comment of the owner's on {utc(act.at)}. "
            "If it was the last checkpoint, cadre went back to an older one.",
            "Check that no decision is lost, then approve it.",
            act=act,
        )
