"""Pure checks, one module per family. Importing a module puts its rules in the catalogue."""

from importlib import import_module

from cadre_audit.rules.catalogue import RULES

__all__ = ["RULES"]

for _family in ("form", "ledger", "holder", "checkpoints", "work", "visibility", "history"):
    import_module(f"{__name__}.{_family}")
