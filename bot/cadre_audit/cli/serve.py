"""`serve` and `worker`. The server's libraries are imported late, so that `--help` stays quick."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from cadre_audit.cli.options import config_option
from cadre_audit.core.config import Config
from cadre_audit.core.errors import ConfigError
from cadre_audit.settings.environment import Environment

if TYPE_CHECKING:
    from cadre_audit.server.receiver import Receiver
    from cadre_audit.server.settings import Settings

Address = tuple[str, int]


def _address(_context: click.Context, _option: click.Parameter, text: str | None) -> Address | None:
    if text is None:
        return None
    parts = re.fullmatch(r"\[?([\w.:-]+?)\]?:([0-9]{1,5})", text, re.ASCII)
    if not parts or int(parts[2]) > 65535:
        raise click.BadParameter("write HOST:PORT, such as 0.0.0.0:8000.")
    return parts[1], int(parts[2])


@click.command()
@click.option(
    "--bind",
    metavar="HOST:PORT",
    default="127.0.0.1:8000",
    show_default=True,
    callback=_address,
    help="Where to listen.",
)
@config_option
@click.pass_obj
def serve(env: Environment, bind: Address, fallback: Config) -> None:
    """Receive webhooks, and audit the items that they name."""
    from cadre_audit.server import processes
    from cadre_audit.server.http.app import create_app
    from cadre_audit.server.settings import load

    settings = load(env, fallback)
    settings.require_a_hook()
    settings.require_targets()
    with _listening_on(bind):
        family = socket.AF_INET6 if ":" in bind[0] else socket.AF_INET
        listener = socket.create_server(bind, family=family, backlog=2048)
    with _started(settings) as receiver:
        processes.serve(receiver, create_app(receiver), listener)


@click.command()
@click.option(
    "--metrics",
    metavar="HOST:PORT",
    callback=_address,
    help="Where to offer this worker's Prometheus metrics.",
)
@config_option
@click.pass_obj
def worker(env: Environment, metrics: Address | None, fallback: Config) -> None:
    """Audit what the receivers on the same database have queued."""
    from prometheus_client import start_http_server

    from cadre_audit.server.processes import until_signalled
    from cadre_audit.server.settings import load
    from cadre_audit.server.worker.loop import Worker

    is_wanted = until_signalled()
    settings = load(env, fallback)
    settings.require_targets()
    with _started(settings) as receiver:
        if metrics:
            with _listening_on(metrics):
                start_http_server(metrics[1], metrics[0], receiver.metrics.registry)
        Worker(receiver).run(is_wanted)


@contextmanager
def _started(settings: "Settings") -> Iterator["Receiver"]:
    import tempfile

    from cadre_audit.server import logs, privileges
    from cadre_audit.server.receiver import Receiver

    privileges.drop_root(settings.env)
    os.umask(0o077)  # a SQLite file holds reports on private items
    logs.configure(settings.mask)
    with tempfile.TemporaryDirectory(prefix="cadre-audit-") as metrics_folder:
        receiver = Receiver(settings, metrics_folder)
        with closing(receiver.database):  # the process ends without freeing what is open
            receiver.prepare()
            yield receiver


@contextmanager
def _listening_on(address: Address) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise ConfigError(f"Cannot listen on {address[0]}:{address[1]}: {cause}.") from None
