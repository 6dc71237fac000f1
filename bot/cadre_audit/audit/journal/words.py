"""Follows the prose and the title through their edits, to tell whose words stand today.

An edit stands while words that it made neighbours still are, or a word that it took out is missing.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from cadre_audit.audit.journal import states
from cadre_audit.audit.journal.facts import Prose
from cadre_audit.audit.journal.history import STALE_WINDOW, Step
from cadre_audit.audit.journal.trust import STILL, Trust
from cadre_audit.core.model import Act, Entry, Item

# A word or a pair of neighbours, and which of its repeats.
_Piece = tuple[bytes, int]
_ANY_WORD: _Piece = (b"", 0)


class _Blame(Struct, frozen=True):
    """What untrusted people did to a text that has not been undone."""

    added: dict[_Piece, Act] = {}
    removed: dict[_Piece, Act] = {}
    untraced: frozenset[Act] = frozenset()  # only the exact earlier text undoes these
    written: dict[_Piece, str | None] = {}  # what they added, even if it was approved

    @property
    def acts(self) -> set[Act]:
        pairs = (act for piece, act in self.added.items() if not _is_word(piece))
        words = (act for piece, act in self.removed.items() if _is_word(piece))
        return {*pairs, *words, *self.untraced}


class Words:
    """One text. `outsider` is whoever untrusted wrote the original, which is no edit."""

    def __init__(
        self, part: str, original: Prose, trust: Trust, outsider: Act | None = None
    ) -> None:
        self.part = part
        self.entries: list[tuple[Entry, bool]] = []  # each with whether it is news
        self._trust = trust
        self._prose = original
        theirs = _pieces(original) or {_ANY_WORD} if outsider else ()
        self._blame = _Blame(written=dict.fromkeys(theirs, outsider.by if outsider else None))
        self._sound = original.whole  # the text before the first edit that still stands
        # By earlier text: its blame, and until when that comes back with it.
        self._earlier: dict[bytes, tuple[_Blame, datetime]] = {}

    @property
    def unresolved(self) -> list[Act]:
        return sorted(self._blame.acts, key=lambda act: (act.at, act.id))

    def untrusted_writers(self, passage: str) -> list[str | None]:
        """Names those who wrote the passage, if most of its words are not the owner's."""
        written = self._blame.written
        if not written or _ANY_WORD in written:
            return list(written.values())[-1:]
        writers = {word: by for (word, _), by in written.items()}
        words = _words(states.prose(passage))
        theirs = [writers[word] for word in words if word in writers]
        return list(dict.fromkeys(theirs)) if len(theirs) * 2 > len(words) else []

    def edit(self, prose: Prose, act: Act, *, is_trusted: bool, breaks: bool = False) -> None:
        """Moves on to the next text.

        `breaks` says that it leaves a body which cadre cannot read.
        """
        is_undoing = prose.whole == self._sound and bool(self._blame.acts)
        entry = Entry(at=act.at, by=act.by, trusted=is_trusted, event="edited", detail=self.part)
        self.entries.append((entry, not (is_trusted or is_undoing)))

        earlier, until = self._earlier.get(prose.whole, (_Blame(), act.at))
        # Only a trusted person's change ends a text's blame, and then not for a stale copy.
        ends = act.at + STALE_WINDOW if is_trusted and not breaks else STILL
        self._earlier[self._prose.whole] = self._blame, ends
        if is_undoing or (is_trusted and earlier.acts and act.at <= until):
            self._blame = earlier
        else:
            self._blame = self._blamed(prose, act, is_trusted)
        self._prose = prose
        if not self._blame.acts:
            self._blame, self._sound = _Blame(written=self._blame.written), prose.whole

    def _blamed(self, prose: Prose, act: Act, is_trusted: bool) -> _Blame:
        old = self._blame
        is_open = not (is_trusted or self._trust.is_cleared(act))
        is_theirs = not (is_trusted or self._trust.is_pardoned(act))
        if not (old.acts or old.written or is_theirs):
            return old
        before, after = _pieces(self._prose), _pieces(prose)
        if not (before and after):
            written = old.written | ({_ANY_WORD: act.by} if is_theirs else {})
            return _Blame(
                untraced=frozenset(old.acts | ({act} if is_open else set())), written=written
            )

        new, lost = after - before - old.removed.keys(), before - after - old.added.keys()
        added = {piece: by for piece, by in old.added.items() if piece in after}
        removed = {piece: by for piece, by in old.removed.items() if piece not in after}
        written = {p: by for p, by in old.written.items() if p in after or p == _ANY_WORD}
        written |= dict.fromkeys(filter(_is_word, new) if is_theirs else (), act.by)
        if is_open:
            untraced = old.untraced | ({act} if before == after else set())
            added, removed = added | dict.fromkeys(new, act), removed | dict.fromkeys(lost, act)
            return _Blame(added, removed, untraced, written)
        # Whoever writes over someone's words has seen to what those words replaced.
        wrote = {by for piece, by in old.added.items() if _is_word(piece)}
        overwritten = wrote - _Blame(added).acts if any(map(_is_word, new)) else set()
        removed = {piece: by for piece, by in removed.items() if by not in overwritten}
        return _Blame(added, removed, old.untraced, written)


def _words(prose: Prose) -> list[bytes]:
    data, size = prose.words or b"", states.WORD_BYTES
    return [data[start : start + size] for start in range(0, len(data), size)]


def _pieces(prose: Prose) -> set[_Piece]:
    """Lists the words and the pairs of neighbours. There are none if the text is too long."""
    words, edge = _words(prose), bytes(states.WORD_BYTES)
    pairs = [] if prose.words is None else [a + b for a, b in pairwise([edge, *words, edge])]
    return {(piece, n) for piece, count in Counter(words + pairs).items() for n in range(count)}


def _is_word(piece: _Piece) -> bool:
    return len(piece[0]) == states.WORD_BYTES


def of_body(steps: Iterable[Step], trust: Trust) -> Words:
    words = Words("the body", states.prose(""), trust)
    for step in steps:
        before, prose = step.before, step.after.prose
        if before and prose.whole == before.prose.whole:
            continue
        outsider = next((v for v in step.suspects if not trust.trusts(v.by, v.at)), None)
        editor = outsider or step.version
        by = None if step.has_gap and not outsider else editor.by
        act = trust.act(("body", prose.whole), by, editor.at)
        # With the original erased, there is no telling what an untrusted edit changed.
        if before or (outsider and step.erased and outsider is not step.erased[0]):
            is_trusted = not (outsider or step.loses_record)
            words.edit(prose, act, is_trusted=is_trusted, breaks=step.after.rows is None)
        else:
            is_outsiders = outsider and not trust.is_pardoned(act)
            words = Words("the body", prose, trust, act if is_outsiders else None)
    return words


def of_title(item: Item, trust: Trust) -> Words:
    events = [event for event in item.events if event.kind == "renamed"]
    titles = [*(event.subject or "" for event in events), item.title]
    words = Words("the title", states.prose(titles[0]), trust)
    for event, (old, new) in zip(events, pairwise(map(states.prose, titles)), strict=True):
        if old.whole != new.whole:
            by = trust.least_trusted(event.actor, event.behind, event.at)
            act = trust.act(("title", new.whole), by, event.at)
            words.edit(new, act, is_trusted=trust.trusts(by, event.at))
    return words
