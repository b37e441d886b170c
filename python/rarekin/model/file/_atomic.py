"""Output files that appear whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and move it onto `path` if the block ends without an error."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device must be written to, never replaced.
        return
    target = path.resolve()  # Writing through a link keeps the link.
    # Beside the target, the move is atomic and a new file gets that folder's usual access.
    temporary = target.with_name(f".rarekin-{os.urandom(8).hex()}{target.suffix}")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        # Nobody may read the unfinished file who could not read the one that it replaces.
        temporary.touch(0o666 if mode is None else mode | 0o600, exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if mode is not None:
            temporary.chmod(mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
