"""`cadre-audit check`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

import click

from cadre_audit.app import batch, places
from cadre_audit.cli.options import config_option, moment
from cadre_audit.core.clock import Clock, SetClock
from cadre_audit.core.config import Config
from cadre_audit.core.model import Failure, Place
from cadre_audit.output import wording
from cadre_audit.output.results import Results
from cadre_audit.reading.body import UUID
from cadre_audit.settings.environment import Environment


def _clock(text: str) -> Clock:
    return SetClock(moment(text))


def _session(text: str) -> str:
    if not UUID.fullmatch(text):
        raise ValueError("a session id is a UUID.")
    return text


@click.command()
@click.argument("names", nargs=-1, metavar="[TARGET]...", type=click.Path(readable=False))
@click.option("--apply", is_flag=True, help="Write the comment and labels, not only list them.")
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text")
@config_option
@click.option("--session", metavar="ID", type=_session, help="Read as this session would.")
@click.option("--now", "clock", metavar="TIME", type=_clock, help="Audit as of this ISO time.")
@click.option("--owner", metavar="LOGIN", help="Check a file or `-` as this owner's draft.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "never"]),
    default="error",
    show_default=True,
    help="The level of finding that gives exit code 1.",
)
@click.pass_obj
def check(
    env: Environment,
    names: tuple[str, ...],
    apply: bool,
    form: str,
    fallback: Config,
    session: str | None,
    clock: Clock | None,
    owner: str | None,
    fail_on: str,
) -> None:
    """Audit orchestrators and their tickets.

    TARGET is gh:OWNER[/REPO[#N]], ado:PROJECT[#N], a web address of either, or the path of a
    clone, a .cadre folder or a file in one. In a clone, it may be an orchestrator's name or an
    item's number, and with none, the charter picks the tracker.

    Exits with 0 on a pass, 1 on findings, and 2 when something could not be audited.
    """
    clock = clock or Clock()
    results = Results(applied=apply)
    if owner is not None or "-" in names:
        if not (owner and names):
            raise click.UsageError("A draft needs both --owner LOGIN and a file or `-`.")
        from cadre_audit.app.drafts import audit_draft

        config = places.config_of(Place("local", ""), fallback)
        for name in names:
            results.add(audit_draft(name, owner, config, clock.now(), session))
    else:
        for found in places.connect(names, env, fallback, clock=clock, session=session):
            if isinstance(found, Failure):
                results.failures.append(found)
                continue
            place = found.auditor.tracker.place
            if found.id:
                batch.add_item(results, found.auditor, found.id)
            else:
                with _progress_bar(place) as on_progress:
                    batch.add_place(results, found.auditor, on_progress=on_progress)
            if not names and not place.traits.in_files:
                results.remarks.append(f"This clone's tracker is {place.target()}.")
    _show(results, form, clock.now())
    sys.exit(results.exit_code(fail_on))


@contextmanager
def _progress_bar(place: Place) -> Iterator[Callable[[int, int], None]]:
    if place.traits.in_files or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    with click.progressbar(length=1, label=place.target(), file=sys.stderr) as bar:

        def advance(done: int, total: int) -> None:
            bar.length = total
            bar.update(done - bar.pos)

        yield advance


def _show(results: Results, form: str, now: datetime) -> None:
    if form == "json":
        from cadre_audit.output import json_report

        click.echo(json_report.render(results))
    elif form == "markdown":
        from cadre_audit.output import markdown_report

        click.echo("".join(markdown_report.blocks(results, now)).rstrip())
    else:
        from cadre_audit.output import terminal

        if text := terminal.render(results, _width()):
            click.echo(text)
    for failure in results.failures:
        click.echo(wording.failure(failure), err=True)


def _width() -> int | None:
    if not sys.stdout.isatty():
        return None
    import shutil  # which loads every compression library

    return min(shutil.get_terminal_size().columns, 120)
