"""The fewest changes to the status labels."""

import pytest

from cadre_audit.core.labels import FAIL, PASS
from cadre_audit.core.model import Relabel
from cadre_audit.plan.status_labels import relabel
from tools.builders import orchestrator


@pytest.mark.parametrize(
    ("has", "status", "writes"),
    [
        ((), PASS, [Relabel(add=(PASS,))]),
        ((PASS.upper(), "bug"), PASS, []),
        ((PASS.upper(),), FAIL, [Relabel(add=(FAIL,), remove=(PASS.upper(),))]),
        ((PASS, FAIL), FAIL, [Relabel(remove=(PASS,))]),
        ((FAIL, "bug"), None, [Relabel(remove=(FAIL,))]),
    ],
)
def test_only_what_is_wrong_changes(has, status, writes):
    assert relabel(orchestrator(labels=has), status) == writes
