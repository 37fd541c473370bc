"""Bayesian Dirichlet scores (Heckerman, Geiger and Chickering, 1995) from counts of cells.

A cell is a joint state. With a pseudo-count a, one of n rows adds log Γ(n + a) - log Γ(a); with
none, n log n. The same term for all the rows and all the pseudo-counts is then subtracted.
"""

import math
from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel

MOST_PACKED_STATES = 64
_LOW_BITS = np.uint64(0x0101010101010101)
_HALF_LOG_TAU = math.log(math.tau) / 2
_REMEMBERED_COUNTS = 64
# Neighbouring rows often share a cell. With a counter each, they need not wait for one another.
_LANES = np.uint64(8)


class Cells(NamedTuple):
    """Each row's joint state. Some of the `number` of cells may be empty."""

    of_row: Integers
    number: int


def settings_of(codes: Integers, sizes: Integers, variables: list[int]) -> Cells:
    """There are never many more cells than rows, however many joint states there could be."""
    rows = codes.shape[1]
    of_row, count = np.zeros(rows, dtype=np.uint32), 1
    for variable in variables:
        size = int(sizes[variable])
        if count * size <= 4 * rows:
            _refine(of_row, codes[variable], size)
            count *= size
        else:
            joint = of_row.astype(np.int64) * size + codes[variable]
            occupied, inverse = np.unique(joint, return_inverse=True)
            of_row, count = inverse.astype(np.uint32), len(occupied)
    return Cells(of_row, count)


def cell_score(cells: Cells, states: float, prior: float) -> float:
    """`prior` is the sum of the pseudo-counts, which are equal for all the joint `states`."""
    return _sum_of_terms(_lanes(cells), len(cells.of_row), prior / states, prior)


class Indicators(NamedTuple):
    """A bit for each row and each state but a variable's last, so that all are counted at once."""

    words: Array
    """(words, rows) uint64. Eight consecutive bits lie at one place in the eight bytes."""
    totals: Integers
    """(bits,) how many rows have each bit."""
    sizes: Integers
    """(variables,) numbers of states; 0 for a variable with too many to pack."""

    @classmethod
    def of(cls, codes: Integers, sizes: Integers) -> "Indicators":
        sizes = np.where(sizes <= MOST_PACKED_STATES, sizes, 0)
        states = [(v, state) for v, size in enumerate(sizes) for state in range(size - 1)]
        words = np.zeros((-(-len(states) // 64), codes.shape[1]), dtype=np.uint64)
        totals = np.zeros(8 * -(-len(states) // 8), dtype=np.int64)
        for bit, (variable, state) in enumerate(states):
            present = codes[variable] == state
            words[bit // 64] |= present.astype(np.uint64) << np.uint64(bit % 8 * 8 + bit // 8 % 8)
            totals[bit] = np.count_nonzero(present)
        return cls(words, totals, sizes)

    def scores(self, cells: Cells, states: float, priors: Floats) -> Floats:
        """(variables,) the `cell_score` of the cells split by each variable.

        `priors` has the prior for a variable of each number of states, from 0 to the most.
        """
        rows, ends = np.empty_like(cells.of_row), _lanes(cells)
        largest = _group(cells.of_row, ends, rows)
        scores = np.empty(len(self.sizes))
        counts, rest = np.empty_like(self.totals), self.totals.copy()
        buffer = np.empty(256, dtype=np.uint64)
        terms = np.zeros((len(priors), _REMEMBERED_COUNTS + 2))
        _split_cells(
            self.words, self.sizes, rows, ends, largest, states, priors,
            counts, rest, buffer, terms, scores,
        )  # fmt: skip
        return scores


def _lanes(cells: Cells) -> Array:
    """(cells, lanes) numbers of rows."""
    lanes = np.zeros((cells.number, _LANES), dtype=np.uint32)
    _tally(cells.of_row, lanes)
    return lanes


@kernel
def _refine(of_row: Array, codes: Integers, size: int) -> None:
    for row in range(len(of_row)):
        of_row[row] = of_row[row] * np.uint32(size) + np.uint32(codes[row])


@kernel
def _tally(of_row: Array, lanes: Array) -> None:
    for row in range(len(of_row)):
        lanes[of_row[row], np.uint64(row) % _LANES] += 1


@kernel
def _group(of_row: Array, lanes: Array, rows: Array) -> int:
    """List the `rows` cell by cell, leave in `lanes` where each ends, and name the largest cell."""
    end, largest, most = 0, 0, 0
    for cell in range(len(lanes)):
        start = end
        for lane in range(lanes.shape[1]):
            lanes[cell, lane], end = end, end + lanes[cell, lane]
        if end - start > most:
            largest, most = cell, end - start
    for row in range(len(of_row)):
        cell, lane_of_row = of_row[row], np.uint64(row) % _LANES
        place = lanes[cell, lane_of_row]
        lanes[cell, lane_of_row] = place + 1
        rows[place] = row
    return largest


@kernel
def _log_gamma(x: float) -> float:
    if x < 12:
        return math.lgamma(x)
    inverse = 1 / x  # Stirling's series is as exact here, and several times quicker.
    series = inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))
    return (x - 0.5) * math.log(x) - x + _HALF_LOG_TAU + series


@kernel
def _term(count: int, pseudo_count: float, its_log_gamma: float) -> float:
    if pseudo_count == 0:
        return count * math.log(count)
    if pseudo_count > 1e6:  # The difference of the two logarithms would lose its digits.
        growth = (pseudo_count - 0.5) * math.log1p(count / pseudo_count)
        return growth + count * (math.log(count + pseudo_count) - 1)
    return _log_gamma(count + pseudo_count) - its_log_gamma


@kernel
def _sum_of_terms(lanes: Array, rows: int, pseudo_count: float, prior: float) -> float:
    total, log_gamma = -_term(rows, prior, _log_gamma(prior)), _log_gamma(pseudo_count)
    for cell in range(len(lanes)):
        count = 0
        for lane in range(lanes.shape[1]):
            count += lanes[cell, lane]
        if count:
            total += _term(count, pseudo_count, log_gamma)
    return total


@kernel
def _split_cells(
    words: Array, sizes: Integers, rows: Array, ends: Array, largest: int, states: float,
    priors: Floats, counts: Integers, rest: Integers, buffer: Array, terms: Floats, scores: Floats,
) -> None:  # fmt: skip
    """The largest cell is not counted: it has the `rest`, which the others leave of the totals."""
    for size in range(1, len(priors)):
        terms[size, -1] = priors[size] / (states * size)
        terms[size, -2] = _log_gamma(terms[size, -1])
    for variable in range(len(sizes)):
        prior = priors[sizes[variable]]
        scores[variable] = -_term(len(rows), prior, _log_gamma(prior))
    start, left = 0, len(rows)
    for cell in range(len(ends)):
        held = ends[cell, -1] - start
        if held and cell != largest:
            _count_bits(words, rows[start : start + held], buffer, counts)
            for bit in range(len(counts)):
                rest[bit] -= counts[bit]
            _add_terms(counts, held, sizes, terms, scores)
            left -= held
        start += held
    _add_terms(rest, left, sizes, terms, scores)


@kernel
def _count_bits(words: Array, rows: Array, buffer: Array, counts: Integers) -> None:
    """Each byte of a sum counts one bit, for up to 255 rows at a time."""
    for bit in range(len(counts)):
        counts[bit] = 0
    for word in range(len(words)):
        for start in range(0, len(rows), 224):
            some = rows[start : start + 224]
            for at in range(len(some)):
                buffer[at] = words[word, some[at]]
            for shift in range(min(8, len(counts) // 8 - 8 * word)):
                total = np.uint64(0)
                for at in range(len(some)):
                    total += (buffer[at] >> np.uint64(shift)) & _LOW_BITS
                for byte in range(8):
                    place = np.uint64(64 * word + 8 * shift + byte)
                    counts[place] += np.int64((total >> np.uint64(8 * byte)) & np.uint64(255))


@kernel
def _add_terms(counts: Integers, held: int, sizes: Integers, terms: Floats, scores: Floats) -> None:
    """`terms[size]` remembers those of small counts, then log Γ(pseudo-count) and pseudo-count."""
    bit = np.uint64(0)
    for variable in range(len(sizes)):
        size, left, total = np.uint64(sizes[variable]), held, 0.0
        for state in range(1, sizes[variable] + 1):
            count = left
            if state < sizes[variable]:
                count = counts[bit]
                bit += np.uint64(1)
                left -= count
            if count >= _REMEMBERED_COUNTS:
                total += _term(count, terms[size, -1], terms[size, -2])
            else:
                if (terms[size, np.uint64(count)] == 0) & (count > 0):
                    terms[size, count] = _term(count, terms[size, -1], terms[size, -2])
                total += terms[size, np.uint64(count)]
        scores[variable] += total
