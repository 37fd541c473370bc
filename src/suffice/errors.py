"""What suffice raises, and how it remarks on data without stopping."""

import inspect
import os
import traceback
import warnings
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import takewhile
from typing import TypeVar

Item = TypeVar("Item")

_PACKAGE = os.path.dirname(__file__) + os.sep


class SufficeError(Exception):
    """Base of every error that names a cause the user can mend."""


class DataError(SufficeError, ValueError):
    """A table, file or argument cannot be used as given."""


class ImpossibleEvidence(SufficeError):
    """The model gives the observations probability zero."""


class TooLarge(SufficeError):
    """The input or the work is past a stated limit."""


class Note(UserWarning):
    """Something worth knowing about how the data was used."""


def note(message: str) -> None:
    """Warn, from the line of the user's code that led here."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    depth = sum(1 for _ in takewhile(lambda file: file.startswith(_PACKAGE), files))
    warnings.warn(message, Note, stacklevel=depth + 1)


def shortened(items: Sequence[Item], most: int, slack: int = 0) -> tuple[list[Item], list[str]]:
    """The first `most` items and `["and N more"]`; or all and `[]`, if N is at most `slack`."""
    if len(items) <= most + slack:
        return list(items), []
    return list(items[:most]), [f"and {len(items) - most:,} more"]


def listed(names: Iterable[object], most: int = 8, spell: Callable[[object], str] = repr) -> str:
    """Names for a message, quoted and cut short: `'a', 'b' and 3 more`."""
    first, more = shortened(list(names), most)
    return " ".join([", ".join(map(spell, first)), *more])


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def unknown(what: str, name: object, choices: Iterable[object]) -> DataError:
    """The error for a name that is not among `choices`, with the nearest as a hint."""
    choices = list(choices)
    close = get_close_matches(str(name), map(str, choices[:10_000]), n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The choices are {listed(choices, 20)}."
    return DataError(f"There is no {what} {name!r}. {hint}")
