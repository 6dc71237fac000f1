"""Recorded payloads and GitHub's schema, which are other people's and not in this repository."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("CADRE_AUDIT_TEST_DATA") or "/nonexistent")
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="set CADRE_AUDIT_TEST_DATA to the folder of third-party recordings"
)
