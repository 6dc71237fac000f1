"""What an audit may write."""

import pytest

from cadre_audit.core import labels
from cadre_audit.core.errors import AuditError
from cadre_audit.core.model import DeleteComment, EditComment, PostComment, Relabel
from cadre_audit.plan import write_policy
from tools.builders import comment, orchestrator

ACME, BETA = labels.WORK + "Acme", labels.WORK + "Beta"


@pytest.mark.parametrize(
    "write",
    [
        Relabel(add=("bug",)),
        Relabel(add=(labels.WORK + "Gamma",)),
        Relabel(remove=(labels.MARKER,)),
        Relabel(remove=(ACME, BETA)),
        PostComment("cadre-checkpoint v1 2026-10-17T10:00:00Z"),
        EditComment("1", "### cadre-audit\n\nPass"),
        DeleteComment("1"),
    ],
)
def test_the_policy_stops_whatever_is_not_ours_to_write(write):
    theirs = comment("### cadre-audit\n\nPass", author="eve")
    item = orchestrator(comments=[theirs], labels=(labels.MARKER, ACME, BETA))
    with pytest.raises(AuditError, match="write policy"):
        write_policy.admit(item, write)


@pytest.mark.parametrize(
    "write",
    [
        Relabel(add=(labels.PASS,), remove=(labels.FAIL,)),
        Relabel(remove=(BETA,)),
        PostComment("### cadre-audit\n\nPass"),
    ],
)
def test_what_is_ours_to_write_is_admitted_unless_the_item_is_read_only(write):
    marks = (labels.MARKER, ACME, BETA)
    write_policy.admit(orchestrator(labels=marks), write)
    with pytest.raises(AuditError, match="write policy"):
        write_policy.admit(orchestrator(labels=marks, read_only="It is archived."), write)
