"""The older spelling of `@kernel(python_cost=...)`."""

from collections.abc import Callable
from typing import Any

from suffice.compute.kernel import Function, kernel


def interpretable(microseconds: Callable[..., float]) -> Callable[[Function], Function]:
    def decorate(compiled: Any) -> Any:
        return kernel(python_cost=microseconds)(compiled.__wrapped__)

    return decorate
