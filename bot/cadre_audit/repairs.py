"""The repairs that are safe to make to a body. Pure.

No repair writes a grant that the last readable revision did not validly hold.
"""

import html

from msgspec import Struct
from msgspec.structs import replace

from cadre_audit.audit import audit
from cadre_audit.model import Item, Revision
from cadre_audit.quoting import counted, listing, quote
from cadre_audit.reading import parse_body
from cadre_audit.reading.body import COLUMNS, Body, Holder, Row, read_holder
from cadre_audit.reading.salvage import key_of, loose_keys
from cadre_audit.rules import blame
from cadre_audit.rules.case import Case

_FREE_HOLDER = "session: none\nhost: none\nsince: none\n"
_UNSOUND = {"ledger-hidden": "hidden", "ledger-forged": "forged", "lost-update": "revived"}


class Repair(Struct, frozen=True):
    body: str
    steps: list[str]


def repair(case: Case) -> Repair | None:
    body = case.reading.body
    if not case.owner:
        return None
    if body.readable:
        unsound = _unsound_rows(case, body.holder)
        return Repair(_without(case, unsound), _dropping(unsound)) if unsound else None
    kinds = {fault.kind for fault in body.faults}
    mangled = kinds & {"markup", "heading-markup", "markdown-field"}
    return (_make_strict(case) if mangled else None) or (
        _restore(case) if mangled or "section-missing" in kinds else None
    )


def as_repaired(case: Case, text: str) -> Case:
    """The item as it would be after its owner wrote this body."""
    revisions = case.item.revisions
    revisions += (Revision(text=text, editor=case.owner, at=case.now),) if revisions else ()
    return _with_item(case, replace(case.item, body=text, revisions=revisions))


def _with_item(case: Case, item: Item) -> Case:
    return Case(replace(item, markdown_field=False), case.roster, case.config, case.now)


def _unsound_rows(case: Case, holder: Holder | None) -> dict[Row, str]:
    """The rows of a readable body that should go, each with why."""
    reasons = {
        number: _UNSOUND[finding.rule]
        for finding in audit(case, "orchestrator").findings
        if finding.fixable and finding.rule in _UNSOUND
        for number in finding.rows
    }
    return {
        row: reason
        for row in case.reading.body.rows
        if (
            reason := reasons.get(row.number)
            or ("bad" if row.is_bad(case.owner or "") else None)
            or ("ended" if row.has_ended(holder.held_by if holder else None) else None)
        )
    }


def _last_readable(case: Case) -> Case | None:
    if not (revision := blame.history(case).last_readable):
        return None
    revisions = case.item.revisions
    count = next(number for number, each in enumerate(revisions, 1) if each is revision)
    return _with_item(
        case, replace(case.item, body=revision.text or "", revisions=revisions[:count])
    )


def _revoked_since(earlier: Case, case: Case) -> dict[Row, str]:
    """An edit that broke the body and left its table standing may also have removed rows."""
    header = earlier.reading.body.header
    for revision in reversed(case.item.revisions[len(earlier.item.revisions) :]):
        keys = set(loose_keys(revision.text or "", case.tracker))
        if header and key_of(header) in keys:
            return {r: "since removed" for r in earlier.reading.body.rows if key_of(r) not in keys}
    return {}


def _restore(case: Case) -> Repair | None:
    if not (earlier := _last_readable(case)):
        return None
    unsound = _revoked_since(earlier, case) | _unsound_rows(earlier, None)
    text = _without(earlier, unsound)
    section = parse_body(text, case.tracker).sections["holder"]
    rest = text[section.start + len(section.text) :]
    free = f"<pre>{_FREE_HOLDER}</pre>" if case.tracker == "ado" else _FREE_HOLDER
    revision = earlier.item.revisions[-1]
    step = f"Restore the revision of {revision.at:%Y-%m-%d %H:%M} UTC, with a free Holder."
    return Repair(
        f"{text[: section.start]}\n{free}" + (f"\n{rest}" if rest else ""),
        [step, *_dropping(unsound)],
    )


def _make_strict(case: Case) -> Repair | None:
    """Keeps the description's prose, and rebuilds its Ledger from the last readable one."""
    from cadre_audit import strict_html

    preamble, sections = strict_html.split(case.item.body, case.item.markdown_field)
    by_title = {title.lower(): content for title, content in sections}
    if len(by_title) < len(sections) or not {"ledger", "holder"} <= by_title.keys():
        return None
    earlier = _last_readable(case)
    old = earlier.reading.body if earlier else Body("", {}, ())
    holder = read_holder(strict_html.plain_lines(by_title["holder"]), 1, [])
    if not (holder and old.holder and replace(holder, lines={}) == replace(old.holder, lines={})):
        holder = None
    unsound = _unsound_rows(earlier, holder) if earlier else {}
    shown = loose_keys(by_title["ledger"], "ado")
    present = set(shown)
    rows = [row for row in old.rows if row not in unsound and key_of(row) in present]

    header = f"<tr>{''.join(f'<th>{column}</th>' for column in COLUMNS)}</tr>"
    table = "\n".join([header, *(old.text[row.start : row.end] for row in rows)])
    by_title["ledger"] = f"\n<table>{table}</table>"
    by_title["holder"] = (
        old.sections["holder"].text.rstrip() if holder else f"\n<pre>{_FREE_HOLDER}</pre>"
    )
    text = preamble + "\n".join(
        f"<h2>{html.escape(title, quote=False)}</h2>{by_title[title.lower()]}"
        for title, _ in sections
    )
    steps = [f"Rewrite the description as strict HTML{'' if holder else ', with a free Holder'}."]
    known = {key_of(row) for row in old.rows}
    if new := [key for key in shown if key not in known and case.is_owner(key[0]) and key[2:]]:
        steps.append(
            f"Leave out {counted(len(new), 'row')} that cadre has never read: "
            f"{listing(quote(key[1]) for key in new)}. Have the agent add what you allow."
        )
    return Repair(text, steps + _dropping(unsound)) if parse_body(text, "ado").readable else None


def _without(case: Case, rows: dict[Row, str]) -> str:
    text = case.reading.body.text
    pieces, start = [], 0
    for row in sorted(rows, key=lambda row: row.start):
        pieces.append(text[start : row.start])
        start = row.end + text.startswith("\n", row.end)
    return "".join([*pieces, text[start:]])


def _dropping(rows: dict[Row, str]) -> list[str]:
    return [
        f"Drop row {row.number} ({reason}): {quote(' | '.join(row.cells), 120)}"
        for row, reason in sorted(rows.items(), key=lambda entry: entry[0].number)
    ]
