"""The image starts as root, which the Action needs and a server should not keep."""

import os
import re
from collections.abc import Mapping

from cadre_audit.errors import ConfigError


def drop_root(env: Mapping[str, str]) -> None:
    if not (setting := env.get("CADRE_AUDIT_RUN_AS")):
        return
    if not (ids := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,9})", setting)):
        raise ConfigError("CADRE_AUDIT_RUN_AS must be UID:GID, such as 10001:10001.")
    if os.geteuid() != 0:
        return
    try:
        os.setgroups([])
        os.setgid(int(ids[2]))
        os.setuid(int(ids[1]))
    except OSError as error:
        raise ConfigError(f"Cannot become {setting}: {error.strerror}.") from None
    # libpq looks for certificates in the home folder, and fails on one that it may not enter.
    os.environ["HOME"] = "/nonexistent"
