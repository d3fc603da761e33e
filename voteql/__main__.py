"""The command line as a process of its own."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path

from voteql.cli import main
from voteql.files import remove_drafts


def start() -> None:
    # By default, collections and the last one at exit would spend a quarter of a short command
    # walking the libraries' modules.
    gc.set_threshold(50_000, 10, 1_000)
    atexit.register(gc.freeze)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for number in signal.Signals:
        # One that is ignored, as under `nohup`, stays so.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _terminate)
    main(prog_name="voteql")


def _terminate(number: int, _frame: object) -> None:
    remove_drafts()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process outlives a signal that it does not handle


if __name__ == "__main__":
    start()
