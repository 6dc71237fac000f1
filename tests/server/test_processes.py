"""Real `serve` and `worker` processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from cadre_audit.core import labels
from cadre_audit.server.http import hooks
from tools import builders
from tools.receiver import databases, rig
from tools.receiver.rig import Process, add_orchestrator, until
from tools.simulators.github import GitHubSimulator

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def test_a_delivery_ends_in_a_comment_and_its_echo_in_no_write(database, hub, ado):
    env = rig.environment(database, hub, ado)
    with Process("serve", env) as server:
        server.settle()
        server.listen_to(hub, ado)
        numbers = {h: add_orchestrator(h, "Acme", rig.broken_body(h.kind)) for h in (hub, ado)}
        server.settle()
        for host, n in numbers.items():
            [comment] = host.comments(n)
            assert "ledger-owner" in comment.text
            assert host.labels(n) == {labels.MARKER, labels.FAIL}
            host.edit(n, body=builders.body(host.kind))
        server.settle()
        for host, n in numbers.items():
            [comment] = host.comments(n)
            assert "ledger-owner" not in comment.text
            assert host.labels(n) == {labels.MARKER, labels.PASS}

            # Broken, its echo, repaired, its echo.
            def writes_of_audits(host=host, n=n):
                audits = server.logged("audit")
                return [bool(each["writes"]) for each in audits if each["job"] == host.target(n)]

            until(lambda: len(writes_of_audits()) >= 4)
            writes = writes_of_audits()
            assert (writes[:2], writes[-1], sum(writes)) == ([True, False], False, 2)

        delivered = {entry["delivery"] for entry in server.logged("delivery")}
        audits = [entry for entry in server.logged("audit") if "writes" in entry]
        assert {entry["delivery"] for entry in audits} <= delivered - {None}
        rig.until(lambda: server.logged("set-up checked"))
        assert server.metric("api_requests_total") == len(hub.requests) + len(ado.requests)
        assert server.metric("rate_limit_remaining", account="github") == 4999
        assert "widgets" not in server.send("/metrics")[1].lower()
        assert all(map(json.loads, server.output().splitlines()))
        for secret in (rig.SECRET, databases.PASSWORD, env["GITHUB_TOKEN"]):
            assert secret not in server.output()


def test_refusals_and_their_count(sqlite, hub):
    with Process("serve", rig.environment(sqlite, hub)) as server:
        assert {server.send("/hooks/github", b"{}") for _ in range(5)} == {(401, "unauthorized\n")}
        assert server.metric("deliveries_total", outcome="unauthorized") == 5
        assert server.send("/hooks/github", b" " * (hooks.MAX_BYTES + 2)) == (413, "too-large\n")
        assert server.send("/hooks/github", b"", {"Content-Length": str(10**9)})[0] == 413
        assert server.send("/hooks/github", iter([b" " * (hooks.MAX_BYTES + 1)]))[0] == 413
        assert server.send("/hooks/github", b"zz\r\n", {"Transfer-Encoding": "chunked"})[0] == 400


def test_a_database_that_is_down_gives_503_and_work_goes_on_after(cluster, hub):
    database, sent = cluster.new_database(), rig.deliveries_of(hub)
    with Process("serve", rig.environment(database, hub)) as server:
        server.settle()
        n = add_orchestrator(hub, "Acme")
        with database.down():
            assert [server.send(*sent[-1])[0] for _ in range(3)] == [503] * 3
            assert server.send("/readyz")[0] == 503
            assert (server.send("/healthz")[0], server.metric("database_up")) == (200, 0)
            until(lambda: server.logged("database down"))
        assert server.send(*sent[-1])[0] == server.send("/readyz")[0] == 200
        until(lambda: hub.comments(n))
        assert databases.PASSWORD not in server.output()


def test_the_auditing_process_is_replaced_when_it_dies(sqlite, hub):
    with Process("serve", rig.environment(sqlite, hub)) as server:
        os.kill(server.logged("worker started")[0]["pid"], signal.SIGKILL)
        until(lambda: len(server.logged("worker started")) == 2)
        assert '"level":"error"' in server.output()
        os.kill(server.pid, signal.SIGHUP)
        server.listen_to(hub)
        n = add_orchestrator(hub, "Acme")
        until(lambda: hub.comments(n))


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_sigterm_lets_the_audit_in_hand_finish(sqlite, hub, command):
    n, writing, may_go_on = add_orchestrator(hub, "Acme"), threading.Event(), threading.Event()
    hub.on_request = lambda request: request.is_write and (writing.set(), may_go_on.wait(60))
    with Process(command, rig.environment(sqlite, hub)) as process:
        until(writing.is_set)
        assert process.metric("queue_running") >= 1
        process.terminate()
        until(lambda: process.logged("worker stopping"))
        may_go_on.set()
        assert process.exit_code() == 0
    assert (len(hub.comments(n)), hub.labels(n)) == (1, {labels.MARKER, labels.PASS})


def test_a_worker_that_stops_closes_its_database(sqlite, hub):
    n = add_orchestrator(hub, "Acme")
    with Process("worker", rig.environment(sqlite, hub)) as process:
        until(lambda: hub.comments(n))
        process.terminate()
        assert process.exit_code() == 0
    assert not list(sqlite.file.parent.glob("*-wal"))


def test_500_held_uploads_hold_up_no_delivery(sqlite, hub):
    sent = rig.deliveries_of(hub)
    add_orchestrator(hub, "Acme")
    with Process("serve", rig.environment(sqlite, hub)) as server, rig.held_uploads(server, 500):
        assert (server.send(*sent[-1]), server.send("/healthz")[0]) == ((200, "queued\n"), 200)
        sockets = [len(child.net_connections()) for child in psutil.Process(server.pid).children()]
        assert max(sockets) > 500


def test_a_deleted_sqlite_file_is_made_again_and_filled(sqlite, hub):
    with Process("serve", rig.environment(sqlite, hub)) as server:
        server.settle()
        n = add_orchestrator(hub, "Acme")
        sqlite.file.unlink()
        until(lambda: hub.comments(n))
        assert (server.send("/readyz")[0], len(server.logged("database file gone"))) == (200, 1)


def test_an_item_that_kills_its_process_is_named(sqlite, hub, tmp_path):
    env = rig.environment(sqlite, hub, WITNESS_FOLDER=str(tmp_path), LEASE_SECONDS="2")
    with Process("serve", env, module="tools.campaign.watched") as server:
        server.settle()
        hub.on_request = lambda request: (
            rig.reads_item(request)
            and os.kill(server.logged("worker started")[-1]["pid"], signal.SIGKILL)
        )
        server.listen_to(hub)
        n = add_orchestrator(hub, "Acme")
        assert hub.target(n) in until(lambda: server.logged("leases ran out"))[0]["names"]
        assert server.metric("restarts_total", process="audits") >= 1


def test_the_children_end_with_their_parent(sqlite, hub):
    with Process("serve", rig.environment(sqlite, hub)) as server:
        server.settle()
        children = psutil.Process(server.pid).children()
        os.kill(server.pid, signal.SIGKILL)

        def has_ended(child):
            try:
                return child.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        assert len(children) == 2
        until(lambda: all(map(has_ended, children)))


@needs_root
def test_root_is_dropped_after_the_apps_key_is_read(stack):
    user = {"user": 10001, "group": 10001, "extra_groups": []}
    try:
        subprocess.run([sys.executable, "-c", "import cadre_audit.cli"], check=True, **user)
    except (PermissionError, subprocess.CalledProcessError):
        pytest.skip("only root may read this Python")
    hub = stack.enter_context(GitHubSimulator(app=True))
    data = stack.enter_context(tempfile.TemporaryDirectory())
    os.chown(data, 10001, 10001)
    n, database = add_orchestrator(hub, "Acme"), databases.Sqlite(data)
    env = rig.environment(database, hub, CADRE_AUDIT_RUN_AS="10001:10001", TMPDIR=data)
    Path(env["CADRE_AUDIT_GITHUB_APP_KEY_FILE"]).chmod(0o600)
    with Process("serve", env) as server:
        until(lambda: hub.comments(n))
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
        assert {id for each in family for id in (*each.uids(), *each.gids())} == {10001}
        assert database.file.stat().st_uid == 10001


@needs_root
def test_root_is_dropped_for_good():
    program = (
        "import os; from cadre_audit.server.privileges import drop_root;"
        "from cadre_audit.settings.environment import Environment;"
        "drop_root(Environment({'CADRE_AUDIT_RUN_AS': '10001:10002'}));"
        "print(*os.getresuid(), *os.getresgid(), *os.getgroups())"
    )
    ids = subprocess.check_output([sys.executable, "-c", program], text=True, extra_groups=[4])
    assert ids.split() == ["10001"] * 3 + ["10002"] * 3


def test_a_port_that_is_taken(cli, sqlite, hub):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        address = f"127.0.0.1:{rival.getsockname()[1]}"
        result = cli("serve", "--bind", address, env=rig.environment(sqlite, hub))
    assert result.stderr == f"cadre-audit: Cannot listen on {address}: Address already in use.\n"
