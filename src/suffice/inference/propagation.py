"""Sum-product forward, then reverse-mode differentiation for all marginals (Darwiche, 2003).

For states, the backward pass is instead a max-product traceback or backward sampling. Messages are
scaled to sum to one. A row that underflows gets a total of NaN, and is run again with `in_logs`.
"""

from typing import Any

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.inference.query import MARGINAL, MAXIMISED

LANES = 64
TINY = 1e-200
_HUGE = 1e100
# A step's product is made a block at a time, and never stored whole. A block may be larger where
# it would otherwise span only a few cells of the message.
_BLOCK, _LARGEST_BLOCK, _SHORT_SPAN = 1024, 16384, 24
_index = np.uint64  # Numba checks signed indices for wraparound, which stops vectorising.

# The fields of a `Plan`; then the sizes, roles and codes; then the values and the extras.
_Job = tuple[Array, Array, Integers, Integers, Integers, Integers, Floats, Floats]
# All cells; one block's product; each input's offsets within a block; each input's first cell.
_Workspace = tuple[Floats, Floats, Integers, Integers]


def _time_to_run(job: _Job, *_: Any) -> float:
    rows = job[0][job[0]["affordable"] > 0]
    return float(2 * rows["work"].sum() + 100 * (rows["stop"] - rows["first"]).sum())


@kernel(python_cost=_time_to_run)
def posteriors(job: _Job, weights: Floats, in_logs: bool) -> tuple[Floats, Floats, Floats, Floats]:
    """The log totals, marginals, extras and counts of a `Solution`."""
    rows, steps, program, sizes, roles, codes, values, extras = job
    space = cells, product, offsets, bases = _workspace(rows, sizes, values, extras)
    beliefs, shares = np.empty(len(cells)), np.empty(len(product))
    slots, width = np.empty(len(sizes), np.int64), 0
    for variable in range(len(sizes)):
        slots[variable] = width if roles[variable] == MARGINAL else -1
        width += sizes[variable] if roles[variable] == MARGINAL else 0
    log_totals, marginals = np.empty(len(rows)), np.zeros((len(rows), width))
    extra_beliefs = np.zeros(extras.shape)
    counts = beliefs[: len(values) if len(weights) else 0]
    counts[:] = 0.0

    for number in range(len(rows)):
        row = rows[number]
        log_totals[number] = _forward(number, job, space, in_logs)
        if not log_totals[number] > -np.inf or not (width or extras.shape[1] or len(counts)):
            continue
        weight = weights[number] if len(weights) else 1.0
        beliefs[len(values) : len(values) + extras.shape[1] + int(row.cells)] = 0.0
        for at in range(row.constants, row.program):
            beliefs[program[at]] += weight
        for variable in range(len(sizes)):
            if slots[variable] >= 0 and (codes[number, variable] >= 0 or sizes[variable] == 1):
                marginals[number, slots[variable] + max(0, codes[number, variable])] = weight

        for position in range(row.stop - 1, row.first - 1, -1):
            step = steps[position]
            if not step.wanted:
                continue
            if step.axes == 1:
                beliefs[step.message] = weight
            size, slot = sizes[program[step.at]], slots[program[step.at]]
            total = cells[step.message + step.length]
            inner, span = _lay_out(step, program, sizes, offsets)
            for first in range(0, step.length, span):
                _multiply(step, program, sizes, inner, span, first // span, space, in_logs)
                message = _index(step.message + first)
                for j in range(_index(span)):
                    sent, belief = cells[message + j], beliefs[message + j]
                    shares[j] = belief / (sent * total) if belief > 0 else 0.0
                for state in range(size):
                    start, mass = _index(state * span), 0.0
                    if in_logs:
                        for j in range(_index(span)):
                            sent, belief = cells[message + j], beliefs[message + j]
                            shares[j] = belief
                            product[start + j] = np.exp(product[start + j] - sent) if belief else 0
                    for j in range(_index(span)):
                        product[start + j] *= shares[j]
                        mass += product[start + j]
                    if slot >= 0:
                        marginals[number, slot + state] += mass
                for source in range(step.inputs):
                    if program[step.at + step.axes + source * (step.axes + 2) + 1]:
                        base, start = _index(bases[source]), _index(source * span * size)
                        for j in range(_index(span * size)):
                            beliefs[base + offsets[start + j]] += product[j]
        for cell in range(extras.shape[1]):
            extra_beliefs[number, cell] = beliefs[len(values) + cell]
    return log_totals, marginals, extra_beliefs, counts


def _time_to_assign(job: _Job, draws: int, *_: Any) -> float:
    sizes, codes = job[3], job[5]
    return _time_to_run(job) + 10 * int(sizes.sum()) * len(codes) * draws


@kernel(python_cost=_time_to_assign)
def assignments(
    job: _Job, draws: int, random: np.random.Generator, in_logs: bool
) -> tuple[Floats, Integers]:
    """The log totals and states of a `Solution`: the best where maximised, and otherwise drawn."""
    rows, steps, program, sizes, roles, codes, values, extras = job
    space = cells, chances, _, _ = _workspace(rows, sizes, values, extras)
    log_totals, states = np.empty(len(rows)), np.empty((len(rows), len(sizes), draws), np.int32)
    for number in range(len(rows)):
        log_totals[number] = _forward(number, job, space, in_logs)
        for variable in range(len(sizes)):
            for draw in range(draws):
                states[number, variable, draw] = codes[number, variable] * (sizes[variable] > 1)
        if not log_totals[number] > -np.inf:
            continue
        for position in range(rows[number].stop - 1, rows[number].first - 1, -1):
            step = steps[position]
            variable = program[step.at]
            for draw in range(draws):
                for state in range(sizes[variable]):
                    chances[state] = 0.0 if in_logs else 1.0
                for source in range(step.inputs):
                    at = step.at + step.axes + source * (step.axes + 2)
                    address = program[at]
                    for axis in range(1, step.axes):
                        known = states[number, program[step.at + axis], draw]
                        address += known * program[at + 2 + axis]
                    for state in range(sizes[variable]):
                        cell = cells[address + state * program[at + 2]]
                        chances[state] = chances[state] + cell if in_logs else chances[state] * cell
                luck = -1.0 if roles[variable] == MAXIMISED else random.random()
                states[number, variable, draw] = _choose(chances, sizes[variable], luck, in_logs)
    return log_totals, states


@kernel
def _choose(chances: Floats, size: int, luck: float, in_logs: bool) -> int:
    """The state at the share `luck` of the total; if `luck` is negative, the likeliest."""
    best = 0
    for state in range(size):
        best = state if chances[state] > chances[best] else best
    if luck < 0:
        return best
    peak, total = chances[best], 0.0
    for state in range(size):
        total += np.exp(chances[state] - peak) if in_logs else chances[state]
        chances[state] = total
    chosen = 0
    for state in range(size - 1):
        chosen += chances[state] <= luck * total
    return chosen


@kernel
def _workspace(rows: Array, sizes: Integers, values: Floats, extras: Floats) -> _Workspace:
    messages, inputs, work, block = 0, 1, 1.0, _LARGEST_BLOCK
    for row in rows:
        if row.affordable:
            messages, inputs = max(messages, int(row.cells)), max(inputs, row.inputs)
            work = max(work, row.work)
    for size in sizes:
        block = max(block, size)
    offsets = np.empty(int(min(work, inputs * block)), np.uint32)
    cells = np.empty(len(values) + extras.shape[1] + messages)
    for cell in range(len(values)):
        cells[cell] = values[cell]
    return cells, np.empty(2 * int(min(work, block))), offsets, np.empty(inputs, np.int64)


@kernel
def _forward(number: int, job: _Job, space: _Workspace, in_logs: bool) -> float:
    """Fill in one row's messages, and give its log total."""
    rows, steps, program, sizes, roles, _, values, extras = job
    cells, product, offsets, _bases = space
    row = rows[number]
    for cell in range(extras.shape[1]):
        cells[len(values) + cell] = extras[number, cell]
    scale, log_scale = 1.0, 0.0 if row.affordable else np.nan
    for at in range(row.constants, row.program):
        scale, log_scale = _scaled(scale, log_scale, cells[program[at]], in_logs)

    for position in range(row.first, row.stop):
        if not log_scale > -np.inf:
            break
        step = steps[position]
        size, maximise = sizes[program[step.at]], roles[program[step.at]] == MAXIMISED
        inner, span = _lay_out(step, program, sizes, offsets)
        total = 0.0
        for first in range(0, step.length, span):
            if _multiply(step, program, sizes, inner, span, first // span, space, in_logs):
                log_scale = np.nan
            for state in range(1, size):
                start = _index(state * span)
                if maximise:
                    for j in range(_index(span)):
                        product[j] = max(product[j], product[start + j])
                elif in_logs:
                    for j in range(_index(span)):
                        product[j] = np.logaddexp(product[j], product[start + j])
                else:
                    for j in range(_index(span)):
                        product[j] += product[start + j]
            for j in range(_index(span)):
                cells[_index(step.message + first) + j] = product[j]
                total += product[j]
        if not in_logs:
            cells[step.message + step.length] = total
            for j in range(_index(step.length)):
                cells[_index(step.message) + j] *= 1 / total
        if not in_logs or step.axes == 1:
            scale, log_scale = _scaled(scale, log_scale, total, in_logs)
    return log_scale + np.log(scale)


@kernel
def _scaled(scale: float, log_scale: float, value: float, in_logs: bool) -> tuple[float, float]:
    """Multiply a number kept in two parts, so that logarithms are rarely taken."""
    if in_logs:
        return scale, log_scale + value
    if 0 < value < TINY or not value < _HUGE:
        return scale, np.nan
    scale *= value
    return (scale, log_scale) if 1 / _HUGE < scale < _HUGE else (1.0, log_scale + np.log(scale))


@kernel
def _lay_out(step: Any, program: Integers, sizes: Integers, offsets: Integers) -> tuple[int, int]:
    """Fit the first axes into a block: how many, and how many cells of the message they span.

    Within a block the eliminated variable is slowest, so that summing it out adds whole runs.
    """
    size, inner, span = sizes[program[step.at]], 1, 1
    while inner < step.axes:
        longer = span * sizes[program[step.at + inner]]
        if size * longer > (_LARGEST_BLOCK if span < _SHORT_SPAN else _BLOCK):
            break
        inner, span = inner + 1, longer
    for source in range(step.inputs):
        strides = step.at + step.axes + source * (step.axes + 2) + 2
        start, filled = _index(source * span * size), 1
        offsets[start] = 0
        for turn in range(1, inner + 1):
            axis = turn if turn < inner else 0
            stride, grown = program[strides + axis], filled * sizes[program[step.at + axis]]
            for j in range(_index(grown - filled)):
                offsets[start + _index(filled) + j] = offsets[start + j] + stride
            filled = grown
    return inner, span


@kernel
def _multiply(
    step: Any,
    program: Integers,
    sizes: Integers,
    inner: int,
    span: int,
    block: int,
    space: _Workspace,
    in_logs: bool,
) -> bool:
    """Make one block of the product of a step's inputs, and say whether any cell underflowed."""
    cells, product, offsets, bases = space
    length, underflow = _index(span * sizes[program[step.at]]), False
    for j in range(length):
        product[j] = 0.0 if in_logs else 1.0
    for source in range(step.inputs):
        at = step.at + step.axes + source * (step.axes + 2)
        address, rest = program[at], _index(block)
        for axis in range(inner, step.axes):
            size = _index(sizes[program[step.at + axis]])
            address += program[at + 2 + axis] * np.int64(rest % size)
            rest //= size
        bases[source] = address
        base, start = _index(address), _index(source) * length
        # Gathered apart, into the product's spare half, so that the arithmetic vectorises.
        for j in range(length):
            product[length + j] = cells[base + offsets[start + j]]
        if in_logs:
            for j in range(length):
                product[j] += product[length + j]
        else:
            for j in range(length):
                before, cell = product[j], product[length + j]
                product[j] = before * cell
                underflow |= (before * cell < TINY) & (before > 0) & (cell > 0)
    return underflow


@kernel
def in_lanes(
    steps: Array, program: Integers, sizes: Integers, values: Floats, codes: Integers, target: int
) -> tuple[Floats, Floats]:
    """Log totals, and marginals of `target` unless that is -1, with each row a SIMD lane.

    All rows share the steps of one that leaves every variable open and eliminates `target` last. On
    a small network this beats planning each row around its own blanks. Messages are not rescaled:
    every number is a probability, so a total well above underflow is exact. Other rows get NaN.
    """
    end = steps[-1].message + steps[-1].length + 1
    messages = np.empty((end - len(values), LANES))
    product, scale, observed = np.empty(LANES), np.empty(LANES), np.zeros(LANES, np.int32)
    allowed = np.empty((sizes.max(), LANES))
    addresses, digits = np.empty(len(program), np.int64), np.zeros(len(sizes), np.int64)
    totals = np.empty(len(codes))
    marginals = np.zeros((len(codes), sizes[target] if target >= 0 else 0))

    for first in range(0, len(codes), LANES):
        used = min(LANES, len(codes) - first)
        scale[:] = 1.0
        for step in steps:
            variable, inputs = program[step.at], step.at + step.axes
            for lane in range(used):
                observed[lane] = codes[_index(first + lane), _index(variable)]
            for state in range(sizes[variable]):
                for lane in range(LANES):
                    allowed[state, lane] = (observed[lane] < 0) | (observed[lane] == state)
            for source in range(step.inputs):
                addresses[source] = program[inputs + source * (step.axes + 2)]

            for cell in range(step.length):
                out = _index(step.message + cell - len(values))
                for lane in range(LANES):
                    messages[out, lane] = 0.0
                for state in range(sizes[variable]):
                    # Tables are the same for all rows, and often settle the matter with a zero.
                    shared = 1.0
                    for source in range(step.inputs):
                        if addresses[source] < len(values):
                            stride = program[inputs + source * (step.axes + 2) + 2]
                            shared *= values[addresses[source] + state * stride]
                    if shared == 0:
                        continue
                    for lane in range(LANES):
                        product[lane] = shared * allowed[state, lane]
                    for source in range(step.inputs):
                        if addresses[source] >= len(values):
                            stride = program[inputs + source * (step.axes + 2) + 2]
                            sent = _index(addresses[source] + state * stride - len(values))
                            for lane in range(LANES):
                                product[lane] *= messages[sent, lane]
                    for lane in range(LANES):
                        messages[out, lane] += product[lane]
                    for lane in range(used if variable == target else 0):
                        marginals[first + lane, state] = product[lane] * scale[lane]

                for axis in range(1, step.axes):  # On to the next cell of the message.
                    size = sizes[program[step.at + axis]]
                    move = 1 if digits[axis] + 1 < size else 1 - size
                    digits[axis] += move
                    for source in range(step.inputs):
                        stride = program[inputs + source * (step.axes + 2) + 2 + axis]
                        addresses[source] += move * stride
                    if move == 1:
                        break
            for lane in range(LANES if step.axes == 1 else 0):
                scale[lane] *= messages[step.message - len(values), lane]

        for lane in range(used):
            totals[first + lane] = np.log(scale[lane]) if scale[lane] > TINY else np.nan
            for state in range(marginals.shape[1]):
                marginals[first + lane, state] /= scale[lane]
    return totals, marginals
