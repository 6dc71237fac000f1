import threading
from contextlib import ExitStack, contextmanager

import pytest

from cadre_audit.config import Config
from cadre_audit.server import settings, store
from cadre_audit.server.receiver import Receiver
from cadre_audit.server.worker import Worker
from tests.server import databases


@pytest.fixture(scope="session")
def cluster():
    if not databases.POSTGRES_BIN:
        pytest.skip(databases.NO_POSTGRES)
    with databases.Cluster() as running:
        yield running


@pytest.fixture
def sqlite(tmp_path):
    return databases.Sqlite(tmp_path)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    if request.param == "sqlite":
        return request.getfixturevalue("sqlite")
    return request.getfixturevalue("cluster").new_database()


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def receiver_for(stack, tmp_path_factory, monkeypatch):
    """Makes a receiver in this process, with an empty queue."""
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", "")  # so that it is taken out again

    def make(env, fallback=None):
        loaded = settings.load(env, fallback or Config())
        receiver = Receiver(loaded, str(tmp_path_factory.mktemp("metrics")))
        stack.callback(receiver.database.close)
        receiver.database.migrate()
        return receiver

    return make


@pytest.fixture
def short_leases(monkeypatch):
    monkeypatch.setattr(store, "LEASE_SECONDS", 1.5)


@contextmanager
def working(receiver):
    stop = threading.Event()
    thread = threading.Thread(target=Worker(receiver).run, args=[lambda: not stop.is_set()])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
