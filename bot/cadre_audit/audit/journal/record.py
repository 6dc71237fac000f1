"""Writes and reads the record: the line in our comment that outlives the tracker's history."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cadre_audit.audit.journal.facts import BodyVersion, Fact
from cadre_audit.core.audit_comment import RECORD_LINE, RECORD_WORD

_VERSION = "1"
# A page ends with the fact that takes it past this. In base 64, with the largest fact and the
# visible 8 KB, it stays under GitHub's 65,536 characters.
PAGE_BYTES = 30_000
_LARGEST_PACKED_FACT = 10_000
# zlib sees no repeat from further back, so each change to a larger Ledger would fill a page.
_LARGEST_FACT = 32_000
_LARGEST_UNPACKED = 16 * 2**20


class Told(Struct, frozen=True, array_like=True):
    """What the owner has been notified of."""

    until: datetime | None = None  # all news up to this time
    news: tuple[bytes, ...] = ()  # and these, which are later
    errors: tuple[str, ...] = ()
    receipt_from: datetime | None = None  # the comment lists the news from this time on


class Record(Struct, frozen=True, array_like=True):
    """One page. The fields from `until` on are set on the last page alone."""

    page: int
    facts: tuple[Fact, ...] = ()
    until: datetime | None = None  # the time of the newest revision that the audit saw
    pardoned_until: datetime | None = None  # release 0.1.0 passed the item at this time
    told: Told = Told()
    shown: bytes = b""  # a digest of the comment's visible part


def encode(record: Record) -> str:
    packed = urlsafe_b64encode(zlib.compress(msgspec.msgpack.encode(record))).decode().rstrip("=")
    return f"{RECORD_WORD} v{_VERSION} {packed}"


def decode(comment: str) -> Record | None:
    """Reads the record in one of our comments. None when there is none that we can read."""
    for version, text in RECORD_LINE.findall(comment)[-1:]:
        try:
            data = zlib.decompressobj().decompress(
                urlsafe_b64decode(text + "=="), _LARGEST_UNPACKED
            )
            record = msgspec.msgpack.decode(data, type=Record)
        except (ValueError, zlib.error):
            return None
        return record if version == _VERSION else None
    return None


def is_from_a_later_release(comment: str) -> bool:
    return any(version != _VERSION for version, _ in RECORD_LINE.findall(comment)[-1:])


def storable(version: BodyVersion) -> BodyVersion:
    """Keeps only the time and the editor of a body that is too large to record."""
    data = msgspec.msgpack.encode(version)
    if len(data) <= _LARGEST_PACKED_FACT:
        return version
    fits = len(data) <= _LARGEST_FACT and len(zlib.compress(data)) <= _LARGEST_PACKED_FACT
    return version if fits else replace(version, state=None)


def paginate(facts: Sequence[Fact]) -> list[tuple[Fact, ...]]:
    """Fills pages from the oldest fact on, so a full page stays as it is when more come."""
    pages: list[list[Fact]] = [[]]
    packer, size = zlib.compressobj(), 0
    for fact in facts:
        size += len(packer.compress(msgspec.msgpack.encode(fact)) + packer.flush(zlib.Z_SYNC_FLUSH))
        pages[-1].append(fact)
        if size > PAGE_BYTES:
            pages.append([])
            packer, size = zlib.compressobj(), 0
    return list(map(tuple, pages))
