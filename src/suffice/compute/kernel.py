"""The one decorator that turns a loop into machine code, unless Python would finish sooner."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, cached_property, partial, update_wrapper
from types import FunctionType
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "nsz"}
_SMALL_BYTES = 150_000
_INTERPRETING = ContextVar("interpreting", default=False)
_microseconds_left = 800_000.0  # About what it takes to load Numba and the compiled kernels.


@overload
def kernel(function: Function) -> Function: ...
@overload
def kernel(*, python_cost: Callable[..., float]) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, *, python_cost: Callable[..., float] | None = None) -> Any:
    """Compile `function` with Numba on first use: serial, free of the GIL, cached on disk.

    Each dtype, layout and writability compiles anew, so callers normalise their arrays. A kernel
    may call kernels of its own file only: the cache does not notice changes in other files.
    `python_cost` estimates from the arguments the microseconds that plain Python would take.
    """
    return _Kernel(function, python_cost) if function else partial(_Kernel, cost=python_cost)


@contextmanager
def interpreting() -> Iterator[None]:
    """Within this, kernels with a `python_cost` run as Python, until the allowance is spent."""
    token = _INTERPRETING.set(True)
    try:
        yield
    finally:
        _INTERPRETING.reset(token)


def interpreting_if_small(paths: Iterable[str]) -> AbstractContextManager[None]:
    """For a job on these files. A larger one would spend the allowance and then compile anyway."""
    sizes = (os.path.getsize(path) if os.path.isfile(path) else _SMALL_BYTES for path in paths)
    return interpreting() if sum(sizes) < _SMALL_BYTES else nullcontext()


class _Kernel:
    """Stands in for Numba's dispatcher, so that work without kernels never imports Numba."""

    def __init__(self, function: Callable[..., Any], cost: Callable[..., float] | None) -> None:
        self._function, self._cost = function, cost
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        global _microseconds_left
        if self._cost and _microseconds_left > 0:
            # Outside `interpreting` Numba is about to load, so little is left to save.
            cost = self._cost(*arguments) if _INTERPRETING.get() else _microseconds_left
            _microseconds_left -= cost
            if _microseconds_left > 0:
                import numpy as np  # Not at the top, where it would slow `suffice --help`.

                with np.errstate(all="ignore"):
                    return self._plain(*arguments)
        return self._dispatcher(*arguments)

    @cached_property
    def _plain(self) -> Any:
        """The function, in a copy of its module where the other kernels are plain too."""
        module = dict(self._function.__globals__)
        for name, value in module.items():
            if isinstance(value, _Kernel):
                module[name] = FunctionType(value._function.__code__, module)
        return FunctionType(self._function.__code__, module)

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        _announce_compilation()
        options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
        try:
            return numba.njit(cache=True, **options)(self._function)
        except RuntimeError:  # No folder is writable, so each process compiles for itself.
            return numba.njit(**options)(self._function)

    @property
    def _numba_type_(self) -> Any:
        """How Numba types this object when another kernel calls it."""
        return self._dispatcher._numba_type_


@cache
def _announce_compilation() -> None:
    from numba.core import event

    message = "Compiling for this machine. It takes a few seconds, the first time only."
    log_once = cache(logging.getLogger("suffice").info)

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            log_once(message)

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
