"""`cadre-audit handoff`."""

import os

import click

from cadre_audit import targets, trackers
from cadre_audit.errors import ConfigError
from cadre_audit.handoff import hand_over


@click.command()
@click.argument("ticket", type=click.Path(readable=False))
@click.argument("name")
def handoff(ticket: str, name: str) -> None:
    """Move TICKET to the open orchestrator called NAME."""
    target = targets.resolve(ticket, os.environ)
    if not target.id:
        raise ConfigError("handoff takes one ticket: gh:OWNER/REPO#N, ado:PROJECT#N or its file.")
    tracker = trackers.connect(target.place, target.env)
    click.echo(hand_over(tracker, target.id, name))
