"""The process's entry point."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Most runs are short and mostly imports, where collecting finds nothing: a fifth of the time.
    gc.set_threshold(50_000)
    exit_code: object = None

    @atexit.register  # first, so that it runs after every other handler and thread
    def skip_freeing_memory() -> None:
        if isinstance(exit_code, int):
            os._exit(exit_code)

    try:
        try:
            _run_command()
        finally:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
    except OSError as error:  # a command reports its own, unless that report cannot be written
        exit_code = 2
        sys.exit(f"cadre-audit: {error}")
    except SystemExit as leaving:
        exit_code = leaving.code
        raise


def _run_command() -> None:
    # An agent waits for the gate before its commands, and importing click takes longer than that.
    if sys.argv[1:] == ["gate"]:
        from cadre_audit.cli import gate_hook

        sys.exit(gate_hook.run())

    from cadre_audit.cli.main import main

    main(prog_name="cadre-audit")


if __name__ == "__main__":
    run()
