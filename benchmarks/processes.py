"""Whole processes, each beside a yardstick that runs in turn with it."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import inputs
from benchmarks.inputs import at_most
from tools.simulators.github import GitHubSimulator
from tools.team import Team

COMMAND = str(Path(sys.executable).with_name("cadre-audit"))
_ROUNDS = 21
_FIRST_RELEASE = "4afbb2e"


def _timer(*command, env=None):
    def seconds():
        started = time.perf_counter()
        subprocess.run(command, env={**os.environ, **(env or {})}, check=True, capture_output=True)
        return time.perf_counter() - started

    return seconds


def _module_timer(*arguments, source=None, env=None):
    """Times our command from a folder of source or, as the Action's image runs it, isolated."""
    python = [sys.executable] if source else [sys.executable, "-I"]
    env = {**(env or {}), "PYTHONPATH": str(source or "")}
    return _timer(*python, "-m", "cadre_audit", *arguments, env=env)


def importing(modules):
    return _timer(sys.executable, "-c", f"import {modules}")


def ratio(ours, yardstick):
    ours()  # writes the bytecode
    return statistics.median(ours() / yardstick() for _ in range(_ROUNDS))


def local():
    def check(name, *counts):
        inputs.fill_folder(folder := Path(scratch, name, ".cadre"), *counts)
        return _timer(COMMAND, "check", folder, "--format", "json")

    with TemporaryDirectory() as scratch:
        one, large, many = check("one", 1, 0), check("large", 1, 0, 10), check("many", 100, 2000)
        imports, beside = importing("click, markdown_it"), "/ `import click, markdown_it`"
        return [
            at_most(
                f"`check` on one local orchestrator, size 1 {beside}", ratio(one, imports), 1.5
            ),
            at_most(
                f"`check` on one local orchestrator, size 10 {beside}", ratio(large, imports), 1.5
            ),
            at_most("`check` on 100 orchestrators and 2,000 tickets / on one", ratio(many, one), 5),
        ]


class TimedSimulator(GitHubSimulator):
    busy = 0.0

    def answer(self, request):
        started = time.perf_counter()
        response = super().answer(request)
        self.busy += time.perf_counter() - started
        return response


def _action_timer(hub, event, scratch, source=None):
    """Times the Action on an event, less the time that the API takes."""
    name, payload = event
    (path := Path(scratch, "event.json")).write_text(json.dumps(payload))
    runner = {"EVENT_NAME": name, "EVENT_PATH": str(path), "WORKSPACE": scratch}
    env = hub.env() | {f"GITHUB_{key}": value for key, value in runner.items()}
    env["GITHUB_STEP_SUMMARY"] = env["GITHUB_OUTPUT"] = os.devnull
    env["INPUT_DRY-RUN"] = "true" if source else "false"  # two releases would undo each other
    run = _module_timer("action", source=source, env=env)

    def seconds():
        hub.busy = 0.0
        return run() - hub.busy

    return seconds


def _events(hub):
    """Makes an unrelated event, and then one each for a usual and a large orchestrator."""
    team, events = Team(hub), []
    hub.on_event = lambda *event: events.append(event)
    team.create("An unrelated bug")
    yield "an unrelated event", events[-1]
    for size in (1, 10):
        inputs.add_orchestrator(team, f"Size {size}", size)
        yield f"a full audit, size {size}", events[-1]


def action():
    with TemporaryDirectory() as scratch, TimedSimulator() as hub:
        for (work, event), limit in zip(_events(hub), (0.5, 1.6, 1.6), strict=True):
            found = ratio(_action_timer(hub, event, scratch), importing("github"))
            yield at_most(f"The Action on {work} / `import github`", found, limit)


def first_release():
    """The same commands beside release 0.1.0's code, which is taken from git."""
    with TemporaryDirectory() as scratch, TimedSimulator() as hub:
        archive = subprocess.check_output(["git", "archive", _FIRST_RELEASE, "bot"])
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        sources = (Path("bot").resolve(), Path(scratch, "bot"))
        for source in sources:
            compileall.compile_dir(source, quiet=1)
        for kind, (count, size) in product(inputs.PROSE, [(1, 1), (1, 10), (1, 100), (100, 1)]):
            inputs.fill_with_prose(
                folder := Path(mkdtemp(dir=scratch), ".cadre"), kind, count, size
            )
            found = ratio(*(_module_timer("check", folder, source=each) for each in sources))
            yield at_most(f"`check` on {count} of size {size} with {kind} / 0.1.0", found, 1)
        for work, event in _events(hub):
            timers = (_action_timer(hub, event, scratch, each) for each in sources)
            yield at_most(f"The Action on {work} / 0.1.0", ratio(*timers), 1)


MEASUREMENTS = [local, action, first_release]
