"""The `rarekin` command.

Each subcommand is a module with a `run` function, imported only when it is chosen, so that
`rarekin --help` answers at once. `_arguments` declares them all.
"""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from rarekin.cli._arguments import build_parser

ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160)) if code != 10}
"""A visible spelling for each control character but the line feed."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Scanning the objects of scikit-learn and pandas for garbage slows their import.
    gc.set_threshold(100_000)
    # Being told to stop is handled like Ctrl-C, so that no temporary file is left.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            command = import_module(f"rarekin.cli._{arguments.command}")
            command.run() if arguments.command == "demo" else command.run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        _complain("interrupted")
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except (ValueError, TypeError, MemoryError, ModuleNotFoundError) as error:
        _complain(str(error) or "out of memory")
        return 1
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    return 0


def show(text: object, file: Any = None) -> None:
    """Print text that may come from a file, without letting it control the terminal."""
    print(str(text).translate(ESCAPES), file=file, flush=True)


def _complain(problem: object) -> None:
    show("rarekin: " + " ".join(str(problem).splitlines()), sys.stderr)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _complain(f"warning: {message}")
