"""Repairs the rows of a Ledger that cadre can read."""

from cadre_audit import rendering
from cadre_audit.audit.case import Case
from cadre_audit.core.quoting import quote
from cadre_audit.reading.body import Row
from cadre_audit.reading.salvage import key_of
from cadre_audit.rendering.page import Cover
from cadre_audit.repair import edits
from cadre_audit.repair.edits import Repair

_REASONS = {"forged": "forged", "maybe-forged": "forged", "revived": "revived by a stale write"}
_LAYOUT_FAULTS = ("outside", "decoy", "html", "unclosed", "too-intricate")


def drop_unsound(case: Case) -> Repair | None:
    """Drops bad, forged, revived and ended rows, and puts back what a forgery replaced."""
    body = case.reading.body
    holder = body.holder.held_by if body.holder else None
    present = {key_of(row.cells) for row in body.rows}
    pieces, steps, start = [], [], 0
    for row in body.rows if body.has_ledger else ():
        origin = case.origin(row)
        if not case.is_owners(row):
            reason = "bad"
        elif origin and origin.suspicion and origin.suspicion in _REASONS:
            reason = _REASONS[origin.suspicion]
        elif holder and row.has_ended(holder):
            reason = "ended"
        else:
            continue
        steps += edits.dropping({row: reason})
        pieces.append(body.text[start : row.start])
        start = row.end
        if (
            origin
            and (old := origin.replaced)
            and case.is_owner(old[0])
            and key_of(old) not in present
        ):
            present.add(key_of(old))
            pieces.append(edits.row_text(old, case.traits))
            steps.append(f"Put back the row that it replaced: {quote(' | '.join(old), 120)}")
        else:
            start += body.text.startswith("\n", row.end)
    return Repair("".join([*pieces, body.text[start:]]), steps) if steps else None


def drop_hidden(case: Case) -> Repair | None:
    """Drops a row that hides its own words, or that the owner has put out of view in the Ledger."""
    body = case.reading.body
    if not (body.readable and (header := body.header)):
        return None
    # If someone else's words stand, it may be they who hid the owner's row.
    is_owners_doing = not (case.item.revisions and case.journal.prose.unresolved)
    row_lines = {row.line for row in body.rows}

    def is_put_away(row: Row, cover: Cover) -> bool:
        if cover.line in row_lines:
            return cover.line == row.line and cover.cause not in _LAYOUT_FAULTS
        return is_owners_doing and header.line < cover.line and cover.cause not in _LAYOUT_FAULTS

    sight = rendering.look_at_body(body, case.traits)
    hidden = {row: "hidden" for row, cover in sight.hidden if is_put_away(row, cover)}
    return Repair(body.without(hidden), edits.dropping(hidden)) if hidden else None


def mend_layout(case: Case) -> Repair | None:
    """Closes up a table that a blank line, an indent or a remark has broken."""
    body = case.reading.body
    if case.traits.html or not (body.readable and body.header):
        return None
    causes = {cover.cause for _, cover in rendering.look_at_body(body, case.traits).hidden}
    if causes != {"outside"}:
        return None
    ledger = body.sections["ledger"]
    above = body.text[ledger.start : body.header.start].strip("\n")
    rest = body.text[body.header.end : ledger.end].split("\n")
    below = "\n".join(line for line in rest if not line.lstrip().startswith("|")).strip("\n")
    table = edits.table([_source(case, row) for row in body.rows], case.traits)
    section = "\n\n".join(filter(str.strip, [above, table, below]))
    text = f"{body.text[: ledger.start]}\n{section}\n\n{body.text[ledger.end :]}"
    mended = case.with_item(body=text, revisions=()).reading.body
    is_same = [row.cells for row in mended.rows] == [row.cells for row in body.rows]
    if mended.readable and is_same and not rendering.look_at_body(mended, case.traits).hidden:
        return Repair(text, ["Close up the Ledger's table, so that every row shows in it."])
    return None


def _source(case: Case, row: Row) -> str:
    return case.reading.body.text[row.start : row.end].strip()
