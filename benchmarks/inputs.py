"""Honest items, drawn anew for each run so that nothing is tuned to them."""

import os
import random
import uuid

from tools import builders

SEED = int(os.environ.get("BENCH_SEED") or random.randrange(10**6))
chance = random.Random(SEED)
_PLAIN = "merge deploy open close review tag the of pull-requests it's"
_STYLED = "release/2.x café 🚀 `feat/*` (staging) #42 docs_site 50% https://example.com/plan"
_WORDS = f"{_PLAIN} {_STYLED}".split()
_MARKED = [
    "[#12](https://example.com/12)",
    "[the plan](docs/plan.md)",
    "**must**",
    "`a/<b>`",
    "R&D",
]
# Each kind of prose, and a line that every text of that kind has.
PROSE = {
    "plain words": (_PLAIN.split(), "Ship."),
    "links and code": (_WORDS * 2 + _MARKED, "See [the plan](docs/plan.md)."),
    "raw tags": (_WORDS * 2 + _MARKED, "Push to agent/<name>."),
}


def at_most(label, value, limit):
    return label, value, f"at most {limit}", value <= limit


def at_least(label, value, limit):
    return label, value, f"at least {limit}", value >= limit


def words(count, among=_WORDS):
    return " ".join(chance.choices(among, k=count))


def rows(count):
    lasts = ["indefinite", f"session {uuid.UUID(int=chance.getrandbits(128))}"]
    return [
        builders.row(f"{words(2)} {n}", scope=words(3), when=f"2026-10-01 {chance.choice(lasts)}")
        for n in range(count)
    ]


def checkpoint(tracker="github", at=builders.NOW):
    return builders.checkpoint(tracker, at, decision=words(40), question=words(12))


def fill_folder(folder, orchestrators, tickets, size=1):
    """A usual file has 5 rows and 10 checkpoints; `size` multiplies both."""
    for name in ("orchestrators", "tickets"):
        (folder / name).mkdir(parents=True)
    for n in range(orchestrators):
        text = builders.local_file(
            builders.body(rows=rows(5 * size), purpose=words(12)), name=f"O{n}"
        )
        text += "".join("\n" + checkpoint() for _ in range(10 * size))
        (folder / f"orchestrators/o{n}.md").write_text(text)
    for n in range(tickets):
        text = f"# {words(6)}\nstate: open\nwork: o{n % orchestrators}\n\n{words(60)}\n"
        (folder / f"tickets/{n}-ticket.md").write_text(text)


def fill_with_prose(folder, kind, orchestrators, size=1):
    """Purpose and the checkpoint have 5 lines of 15 words, and the Ledger 5 rows, times `size`."""
    among, usual_line = PROSE[kind]

    def prose():
        return "\n- ".join([usual_line, *(words(15, among) for _ in range(5 * size))])

    (folder / "orchestrators").mkdir(parents=True)
    for n in range(orchestrators):
        ledger = [builders.row(f"{words(2, _PLAIN.split())} {k}") for k in range(5 * size)]
        text = builders.local_file(builders.body(rows=ledger, purpose=prose()), name=f"O{n}")
        text += "\n" + builders.checkpoint(decision=prose())
        (folder / f"orchestrators/o{n}.md").write_text(text)


def add_orchestrator(team, name="Acme", size=1):
    """A usual one has 5 rows, 10 checkpoints and 10 revisions; `size` multiplies all three."""
    ledger = rows(5 * size)
    n = team.orchestrator(name, rows=ledger)
    for _ in range(10 * size - 1):
        team.write(n, rows=ledger, purpose=words(12))
        team.comment(n, checkpoint(team.kind, team.now()))
    return n
