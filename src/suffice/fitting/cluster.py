"""The same map-and-merge on Dask: workers summarise, and only summaries travel."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

from suffice.compute.threads import Result
from suffice.data.batches import Batch
from suffice.data.source import Source
from suffice.errors import DataError, SufficeError

try:
    import dask
except ImportError:
    raise SufficeError("Running on a cluster needs Dask: install the 'dask' extra.") from None

_FAN_IN = 4
_PARTITIONS_AT_ONCE = 32


def summarise_partitions(source: Source, summary_of: Callable[[Batch], Result]) -> Result:
    tasks = _tasks(source, summary_of, gather=partial(reduce, add))
    while len(tasks) > 1:
        groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
        tasks = [dask.delayed(reduce)(add, group) for group in groups]
    with _connected(source):
        return tasks[0].compute()


def map_partitions(source: Source, function: Callable[[Batch], Result]) -> Iterator[Result]:
    tasks = _tasks(source, function, gather=list)
    with _connected(source):
        for start in range(0, len(tasks), _PARTITIONS_AT_ONCE):
            for results in dask.compute(*tasks[start : start + _PARTITIONS_AT_ONCE]):
                yield from results


def _tasks(source: Source, function: Callable[..., Any], gather: Callable[..., Any]) -> list[Any]:
    """One task for each file or partition, which gathers the results of its batches."""
    source = _with_columns_for_series(source)
    if source.is_files:
        parts = [str(Path(path).resolve()) for path in source.files().paths]
    else:
        parts = source.data.to_delayed()
    # Wrapped once and unopened, as Dask would otherwise take the dataclasses in them apart.
    shared = dask.delayed([source.part(None), function, gather], traverse=False)
    return [dask.delayed(_run_part)(shared, part, number) for number, part in enumerate(parts)]


def _with_columns_for_series(source: Source) -> Source:
    for role in ("target", "weights"):
        values = getattr(source, role)
        if hasattr(values, "to_delayed"):
            data = source.data.assign(**{f"({role})": values})
            source = replace(source, data=data, **{role: f"({role})"})  # type: ignore[arg-type]
        elif values is not None and not isinstance(values, str):
            raise DataError(f"On a cluster, give the {role} as a column name or a Dask series.")
    return source


def _run_part(shared: list[Any], data: Any, number: int) -> Any:
    request, function, gather = shared

    def result_of(batch: Batch) -> Any:
        for table in (batch.table, batch.target):
            if table is not None and table.origin.place is None:
                table.origin = table.origin._replace(place=f"partition {number}")
        return function(batch)

    return gather(map(result_of, request.part(data).batches()))


def _connected(source: Source) -> AbstractContextManager[Any]:
    if source.scheduler is None:
        return nullcontext()
    from distributed import Client

    try:
        return Client(source.scheduler, timeout=10)
    except (OSError, ValueError):
        raise SufficeError(f"No Dask scheduler answers at {source.scheduler}.") from None
