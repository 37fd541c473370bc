"""The objects that users hold. Each has one immutable model, and its verbs swap that."""

import copy
import threading
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from suffice.data.source import Source
from suffice.errors import DataError
from suffice.models.base import Model

Held = TypeVar("Held", bound=Model[Any])


class Mutable(Generic[Held]):
    """A call that raises changes nothing, and changes from several threads take turns."""

    _model: Held

    def decay(self, factor: float) -> Self:
        """Multiply the weight of every row so far by `factor`."""
        return self._change(lambda: self._current().decayed(factor))

    def __add__(self, other: Self) -> Self:
        """A new model of both sets of rows. The prior counts once."""
        if not isinstance(other, Mutable):
            raise DataError("Only models of one kind can be merged.")
        one, two = self._so_far(), other._so_far()
        return copy.copy(self)._holding((one + two).noted(since=one))

    def __radd__(self, zero: int) -> Self:
        """Lets `sum` merge a list of models."""
        return copy.copy(self) if isinstance(zero, int) and zero == 0 else NotImplemented

    def _learn(self, source: Source) -> Self:
        return self._change(lambda: (past := self._so_far()).learned(source).noted(since=past))

    def _forget(self, source: Source) -> Self:
        return self._change(lambda: (past := self._current()).forgotten(source).noted(since=past))

    def _change(self, changed: Callable[[], Held]) -> Self:
        with (vars(self).get("_turn") or vars(self).setdefault("_turn", _Turn())).lock:
            return self._holding(changed())

    def _holding(self, model: Held) -> Self:
        self._model = model
        return self

    def _current(self) -> Held:
        """The model to decay or to forget from."""
        return self._model

    def _so_far(self) -> Held:
        """The model to add to, which may hold no rows yet."""
        return self._model


def unwrapped(given: Any) -> Any:
    """The immutable model that an estimator or a network holds. Anything else stays as it is."""
    return given.model_ if isinstance(given, Mutable) else given  # type: ignore[attr-defined]


class _Turn:
    """A lock that is made anew in a copy."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Turn, ()
