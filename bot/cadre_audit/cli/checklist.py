"""Prints the checks of `doctor` and the self-test as they come, and then the verdict."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from cadre_audit.core.quoting import counted, printable, spelled_out

if TYPE_CHECKING:
    from cadre_audit.setup.diagnosis import Diagnosis

_COLOURS = {"ok": "green", "fault": "red", "unsure": "yellow"}


class Checklist:
    def __init__(self) -> None:
        self.shown: list[Diagnosis] = []

    def show(self, check: "Diagnosis") -> None:
        self.shown.append(check)
        mark = click.style(f"{check.outcome:<6}", _COLOURS[check.outcome], bold=True)
        click.echo(f"{mark}  {printable(f'{check.subject}: {check.found}', 600)}")
        for line in check.details:
            click.echo(f"          {spelled_out(line)}")
        if check.fix:
            click.echo(f"        fix: {printable(check.fix, 600)}")

    def conclude(self) -> int:
        """Prints the verdict, and returns the exit code."""
        outcomes = Counter(check.outcome for check in self.shown)
        verdict = counted(outcomes["fault"], "fault") if outcomes["fault"] else "No faults"
        see_also = (
            f" See also the {outcomes['unsure']} marked unsure." if outcomes["unsure"] else ""
        )
        click.secho(f"\n{verdict}.{see_also}", bold=True)
        return 1 if outcomes["fault"] else 0
