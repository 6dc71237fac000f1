"""From typed targets to auditors, each with the right config. Every command starts here."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cadre_audit import trackers
from cadre_audit.app.reconcile import Auditor
from cadre_audit.audit.rules import RULES
from cadre_audit.core import labels
from cadre_audit.core.clock import Clock
from cadre_audit.core.config import Config, ConfigFile
from cadre_audit.core.errors import AuditError, ConfigError, Gone
from cadre_audit.core.model import Failure, Place
from cadre_audit.core.quoting import listing, quote
from cadre_audit.settings import clone_config, clones, config_layers, targets
from cadre_audit.settings.environment import Environment
from cadre_audit.settings.targets import Target
from cadre_audit.trackers.protocol import Tracker


class Found(NamedTuple):
    auditor: Auditor
    id: str | None  # None for the whole place


def connect(
    names: Sequence[str],
    env: Environment,
    base: Config,
    *,
    clock: Clock | None = None,
    session: str | None = None,
    committed_config: bool = False,
) -> Iterator[Found | Failure]:
    """An auditor for each place that the targets name, or for this clone's if there is none.

    A mistyped target raises `ConfigError` before any request. A place that cannot be reached is
    a `Failure`, and hides no other. `committed_config` is as in `clone_config.find`.
    """
    traffic = {}  # one token has one budget, however many places it serves
    named = [targets.resolve(name, env) for name in dict.fromkeys(names)]
    for typed in named or [targets.resolve(None, env)]:
        try:
            kind = typed.place.tracker
            if kind not in traffic and not typed.place.traits.in_files:
                from cadre_audit.trackers.traffic import Traffic

                traffic[kind] = Traffic(env.seconds_per_write)
            file = _clone_file(typed.place, committed_config)
            for target in each_place(typed):
                tracker = trackers.connect(target.place, target.env, traffic.get(kind))
                auditor = Auditor(
                    tracker, base, clock=clock, session=session, yield_to_bots=True, clone_file=file
                )
                yield Found(auditor, _id_of(target.name, tracker) if target.name else target.id)
        except AuditError as error:
            yield Failure(typed.place, typed.id, str(error))


def connect_to_item(
    name: str,
    env: Environment,
    base: Config,
    *,
    clock: Clock | None = None,
    session: str | None = None,
    committed_config: bool = False,
) -> tuple[Auditor, str]:
    """The auditor and the id of the one item that a target names. Any fault is raised."""
    found = next(
        connect([name], env, base, clock=clock, session=session, committed_config=committed_config)
    )
    if isinstance(found, Failure):
        raise AuditError(found.reason)
    if not found.id:
        raise ConfigError(
            f"{quote(name, 200)} is not one item. Write gh:OWNER/REPO#N, ado:PROJECT#N or its "
            "file or, in a clone, its name or number."
        )
    return found.auditor, found.id


def each_place(target: Target) -> list[Target]:
    """The repositories that `gh:OWNER` stands for; for any other target, itself."""
    if not target.is_owner:
        return [target]
    from cadre_audit.trackers.owners import repositories

    return [replace(target, place=place) for place in repositories(target.place.name, target.env)]


def config_of(place: Place, base: Config) -> Config:
    """The base config, as the clone's file changes it."""
    return config_layers.in_force(base, _clone_file(place, committed=False), RULES)


def _clone_file(place: Place, committed: bool) -> ConfigFile | None:
    """The clone's config file. GitHub sends a repository's own with each read instead."""
    if place.tracker == "github":
        return None
    clone = clones.root(Path(place.name).parent if place.traits.in_files else None)
    return clone_config.find(clone, for_ado=place.tracker == "ado", committed=committed)


def _id_of(name: str, tracker: Tracker) -> str:
    """Finds an orchestrator by its name or, among files, a ticket by its number."""
    context, outlines = tracker.survey([])
    roster, in_files = context.roster, tracker.place.traits.in_files
    alike = roster.namesakes(name) or roster.alike(name)
    if len(rivals := [peer for peer in alike if not peer.closed] or alike) > 1:
        numbers = listing(f"#{peer.id}" for peer in rivals)
        raise AuditError(f"{quote(name)} could be {numbers}. Name one by its number.")
    if rivals:
        return f"orchestrators/{rivals[0].id}.md" if in_files else rivals[0].id
    for outline in outlines:
        if in_files and outline.id.partition("-")[0] == name.removeprefix("#"):
            return f"tickets/{outline.id}.md"
        # One whose marker was removed is on no roster.
        if not in_files and roster.key(labels.intended_name(outline.title) or "") == roster.key(
            name
        ):
            return outline.id
    known = listing((quote(roster.name_of(peer) or peer.id) for peer in roster.peers), 10)
    there = f" There are {known}." if len(roster.peers) > 1 else known and f" There is {known}."
    raise Gone(f"No file or orchestrator is called {quote(name)}.{there}")
