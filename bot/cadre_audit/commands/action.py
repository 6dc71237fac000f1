"""`cadre-audit action`: the GitHub Action. An unrelated event ends before any client is loaded."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

from cadre_audit import runner
from cadre_audit.errors import AuditError, ConfigError
from cadre_audit.events import github as events
from cadre_audit.hints import Hint
from cadre_audit.results import Results


@click.command()
def action() -> None:
    """Run as a GitHub Action, on the event that the runner provides."""
    env = os.environ
    try:
        name, payload = _event(env)
        fail_on = _choice(env, payload, "fail-on", ("never", "warning", "error"))
        results = Results(applied=_choice(env, payload, "dry-run", ("false", "true")) == "false")
        issue = _input(env, payload, "issue")
        hints = _hints(env, name, payload, issue)
        if hints:
            _audit(results, hints, env, may_be_gone=not issue)
        else:
            results.remarks.append(f"This {name} event concerns no orchestrator or marked ticket.")
        runner.publish(results, env)
    except AuditError as error:
        runner.publish_failure(str(error), env)
        sys.exit(2)
    sys.exit(results.exit_code(fail_on))


def _event(env: Mapping[str, str]) -> tuple[str, dict[str, Any]]:
    if not (env.get("GITHUB_EVENT_NAME") and env.get("GITHUB_EVENT_PATH")):
        raise ConfigError("GITHUB_EVENT_NAME or _PATH is not set. Outside a workflow, use `check`.")
    try:
        data = Path(env["GITHUB_EVENT_PATH"]).read_bytes()
        return env["GITHUB_EVENT_NAME"], msgspec.json.decode(data, type=dict[str, Any])
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read the event: {error}") from None


def _input(env: Mapping[str, str], payload: dict[str, Any], name: str) -> str:
    """A step that runs the image directly has no inputs, but a manual run's are in its event."""
    dispatched = payload.get("inputs")
    value = dispatched.get(name) if isinstance(dispatched, dict) else None
    return (env.get(f"INPUT_{name.upper()}") or str(value or "")).strip()


def _choice(env: Mapping[str, str], payload: dict[str, Any], name: str, of: tuple[str, ...]) -> str:
    value = _input(env, payload, name).lower() or of[0]
    if value not in of:
        raise ConfigError(f"The input {name} must be one of: {', '.join(of)}.")
    return value


def _hints(env: Mapping[str, str], name: str, payload: dict[str, Any], issue: str) -> list[Hint]:
    if issue or name in ("schedule", "workflow_dispatch"):
        from cadre_audit import targets

        number = f"#{issue.removeprefix('#')}" if issue else ""
        return [Hint(*targets.remote(f"gh:{env.get('GITHUB_REPOSITORY', '')}{number}", env))]
    try:
        return events.hints(name, payload)
    except msgspec.ValidationError as error:
        raise ConfigError(f"The {name} event is malformed: {error}") from None


def _audit(results: Results, hints: list[Hint], env: Mapping[str, str], may_be_gone: bool) -> None:
    from cadre_audit import batch, trackers
    from cadre_audit.reconcile import Auditor

    if token := env.get("INPUT_TOKEN"):
        env = {**env, "GITHUB_TOKEN": token}
    for hint in hints:
        auditor = Auditor(trackers.connect(hint.place, env))
        if hint.id is None:
            batch.add_place(results, auditor)
        else:
            batch.add_item(results, auditor, hint.id, names=hint.names, may_be_gone=may_be_gone)
