"""Map a function over batches, and merge what it returns. Every fit and prediction is this."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

from suffice.compute.threads import Result, thread_map
from suffice.data.batches import Batch
from suffice.data.source import Source


def map_batches(source: Source, function: Callable[[Batch], Result]) -> Iterator[Result]:
    """The result for each batch, in the order of the rows."""
    if source.is_partitioned:
        from suffice.fitting.cluster import map_partitions

        return map_partitions(source, function)
    return thread_map(function, source.batches())


def summarise(source: Source, summary_of: Callable[[Batch], Result]) -> Result:
    """The sum of the batches' summaries, which must add with `+`. On a cluster, all must pickle."""
    if source.is_partitioned:
        from suffice.fitting.cluster import summarise_partitions

        return summarise_partitions(source, summary_of)
    return reduce(add, thread_map(summary_of, source.batches()))
