"""Writes reports for programs. Fields may be added, and none goes away."""

import re

import msgspec

from cadre_audit.output.results import Results

# Whatever could reorder or hide text in a terminal, beyond what JSON escapes itself.
_UNSEEN = "[\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff]"


def render(results: Results) -> bytes:
    items = [
        {"id": report.id, "status": report.status, **msgspec.structs.asdict(report)}
        for report in results.in_order()
    ]
    for item in items:
        del item["log"]  # it grows without end, and has a command of its own
    document = {"items": items, "applied": results.applied, "failures": results.failures}
    return encode(document).encode()


def encode(document: object) -> str:
    text = msgspec.json.encode(document).decode()
    return text if text.isascii() else re.sub(_UNSEEN, lambda char: f"\\u{ord(char[0]):04x}", text)
