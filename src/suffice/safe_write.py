"""Writing files so that a kill, a full disk or a second writer loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from suffice.errors import DataError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on disk."""
    target = _target(path)
    try:
        with open(path, "ab") if _is_device(path) else _draft(target) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error


def _is_device(path: str | os.PathLike[str]) -> bool:
    """Pipes and the like are written to, never replaced, even where they lead to a file."""
    is_standard = os.fspath(path).startswith(("/dev/std", "/dev/fd/"))
    return is_standard or (os.path.exists(path) and not os.path.isfile(path))


@contextmanager
def _draft(target: Path) -> Iterator[BinaryIO]:
    if target.exists():
        # Renaming would go round a file's write protection.
        os.close(os.open(target, os.O_WRONLY))
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Waits for any other process that is reading, changing and rewriting `path`."""
    from filelock import FileLock

    target = _target(path)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(target.with_name(f".{target.name}.lock")))
        except OSError as error:
            raise DataError(f"Cannot lock {path}: {error.strerror or error}.") from error
        yield


def _target(path: str | os.PathLike[str]) -> Path:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise DataError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise DataError(f"Cannot write {path}: there is no folder {target.parent}.")
    return target
