"""Bucket elimination (Dechter, 1999), compiled for each row's blanks into arithmetic steps.

A step multiplies its inputs (factors, and the messages of earlier steps) and eliminates one
variable, which leaves a message. All cells share one address space: the factors', then the
messages'. A step's part of the program is

    its variables, the eliminated one first; then for each input:
    the address of its first cell, whether its posterior is wanted, its stride along each variable.
"""

from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Booleans, Integers
from suffice.compute.kernel import kernel
from suffice.inference.factors import CONDITIONAL, CUT, HAS_ZERO, REPORTED, Factors
from suffice.inference.query import MARGINAL, MAXIMISED

_MOST_AXES = 62
_STEP_FIELDS = ("at", "axes", "inputs", "message", "length", "wanted")
_ROW_FIELDS = ("first", "stop", "constants", "program", "inputs", "affordable")
_STEP = np.dtype((np.record, [(name, int) for name in _STEP_FIELDS]))
_ROW = np.dtype(
    (np.record, [(name, int) for name in _ROW_FIELDS] + [("work", float), ("cells", float)])
)
_Selection = tuple[Integers, Booleans, Booleans, Integers]


class Plan(NamedTuple):
    rows: Array
    """For each row: its steps `first:stop`; the part `constants:program` of the program, which
    lists the cells of fully observed factors; the most `inputs` to a step; the `work` in
    multiplications; the `cells` of its messages; and whether it is `affordable`, so complete."""
    steps: Array
    program: Integers


@kernel(python_cost=lambda factors, _, __, codes, *___: 40 * len(factors.scopes) * len(codes))
def schedule(
    factors: Factors,
    order: Integers,
    roles: Integers,
    codes: Integers,
    needs_total: bool,
    budget: float,
) -> tuple[Array, Array, Integers]:
    """The fields of a `Plan`. A row is given up as soon as its work passes `budget`."""
    sizes, scope_starts, scopes, cell_starts, kinds = factors
    count, factor_count = len(sizes), len(kinds)
    rows, steps = np.empty(len(codes), _ROW), np.empty(len(codes) * count, _STEP)
    longest = (factor_count + 2 * count) * (_MOST_AXES + 2)
    program: Integers = np.empty(longest + len(codes) * 8 * count, np.int64)
    active, needed = np.empty(factor_count, np.bool_), np.empty(count, np.bool_)
    states, groups = np.empty(count, np.int64), np.empty(count, np.int64)
    ranks, axis_of = np.empty(count, np.int64), np.empty(count, np.int64)
    # Each variable has a linked list of inputs: factor numbers, then `factor_count` + step numbers.
    buckets, following = np.empty(count, np.int64), np.empty(factor_count + count, np.int64)
    for rank in range(count):
        ranks[order[rank]] = rank

    used = step_count = 0
    for number in range(len(codes)):
        if used + longest > len(program):
            program = _doubled(program, used)
        select(factors, roles, codes[number], needs_total, (states, needed, active, groups))
        row = rows[number]
        row.first, row.constants, row.inputs, row.work, row.cells = step_count, used, 0, 0.0, 0.0
        for variable in range(count):
            buckets[variable] = axis_of[variable] = -1

        for factor in range(factor_count):
            if not active[factor]:
                continue
            earliest, cell = count, 0
            for at in range(scope_starts[factor], scope_starts[factor + 1]):
                variable = scopes[at]
                cell = cell * sizes[variable] + states[variable]
                earliest = min(earliest, ranks[variable] if states[variable] < 0 else count)
            if earliest == count:
                program[used] = cell_starts[factor] + cell
                used += 1
            else:
                following[factor], buckets[order[earliest]] = buckets[order[earliest]], factor
        row.program = used

        message = cell_starts[factor_count]
        for eliminated in order:
            if not needed[eliminated]:
                continue
            step = steps[step_count]
            step.at, step.inputs, step.wanted = used, 0, roles[eliminated] == MARGINAL

            # The step's variables, in order of elimination.
            program[used], axis_of[eliminated], axes = eliminated, 0, 1
            source = buckets[eliminated]
            while source >= 0:
                is_factor = source < factor_count
                earlier = steps[row.first + max(0, source - factor_count)]
                start = scope_starts[source] if is_factor else earlier.at + 1
                stop = scope_starts[source + 1] if is_factor else earlier.at + earlier.axes
                for at in range(start, stop):
                    variable = scopes[at] if is_factor else program[at]
                    if states[variable] < 0 and axis_of[variable] < 0:
                        place, axis_of[variable] = used + axes, 0
                        while ranks[program[place - 1]] > ranks[variable]:
                            program[place] = program[place - 1]
                            place -= 1
                        program[place] = variable
                        axes += 1
                step.inputs += 1
                source = following[source]
            length = 1.0
            for axis in range(1, min(axes, _MOST_AXES + 1)):
                axis_of[program[used + axis]] = axis
                length *= sizes[program[used + axis]]
            row.work += length * sizes[eliminated] * (step.inputs + 1)
            row.cells += length + 1
            row.inputs = max(row.inputs, step.inputs)
            if row.work > budget or axes > _MOST_AXES:
                row.work = max(row.work, 2 * budget)
                break
            step.axes, step.message, step.length = axes, message, int(length)
            message += step.length + 1  # The spare cell keeps the message's total.
            used += axes

            source = buckets[eliminated]
            while source >= 0:
                for axis in range(axes):
                    program[used + 2 + axis] = 0
                stride = 1
                if source < factor_count:
                    address, wanted = cell_starts[source], kinds[source] & REPORTED
                    for at in range(scope_starts[source + 1] - 1, scope_starts[source] - 1, -1):
                        variable = scopes[at]
                        if states[variable] < 0:
                            program[used + 2 + axis_of[variable]] = stride
                        else:
                            address += stride * states[variable]
                        stride *= sizes[variable]
                else:
                    earlier = steps[row.first + source - factor_count]
                    address, wanted = earlier.message, earlier.wanted
                    for at in range(earlier.at + 1, earlier.at + earlier.axes):
                        program[used + 2 + axis_of[program[at]]] = stride
                        stride *= sizes[program[at]]
                program[used], program[used + 1] = address, wanted
                step.wanted |= wanted
                used += axes + 2
                source = following[source]

            for at in range(step.at, step.at + axes):
                axis_of[program[at]] = -1
            if axes > 1:
                source, receiver = factor_count + step_count - row.first, program[step.at + 1]
                following[source], buckets[receiver] = buckets[receiver], source
            step_count += 1
        row.stop, row.affordable = step_count, row.work <= budget
    return rows, steps, program


@kernel
def select(
    factors: Factors, roles: Integers, codes: Integers, needs_total: bool, found: _Selection
) -> None:
    """Prune barren nodes (Shachter, 1986) and components that cannot affect one row's answer.

    The factors left are marked `active`, and their unobserved variables `needed`. `states` gets
    each variable's fixed state, or BLANK; `groups` is scratch space for union-find.
    """
    sizes, scope_starts, scopes, _, kinds = factors
    states, needed, active, groups = found
    for variable in range(len(sizes)):
        states[variable] = 0 if sizes[variable] == 1 else codes[variable]
        needed[variable] = (roles[variable] > 0) | (codes[variable] >= 0)
        groups[variable] = variable
    for factor in range(len(kinds) - 1, -1, -1):
        start, stop = scope_starts[factor], scope_starts[factor + 1]
        barren = kinds[factor] & CONDITIONAL and not needed[scopes[stop - 1]]
        active[factor] = not (barren or kinds[factor] & CUT)
        if active[factor]:
            for at in range(start, stop):
                needed[scopes[at]] = True
    for variable in range(len(sizes)):
        needed[variable] &= states[variable] < 0
    if needs_total:
        return

    # Group the open variables that factors connect. Group -1 is that of all that matters.
    for variable in range(len(sizes)):
        if roles[variable] == MARGINAL or roles[variable] == MAXIMISED:
            groups[variable] = -1
    for factor in range(len(kinds)):
        if not active[factor]:
            continue
        group = -1 if kinds[factor] & (HAS_ZERO | REPORTED) else len(sizes)
        for at in range(scope_starts[factor], scope_starts[factor + 1]):
            if needed[scopes[at]]:
                other = scopes[at]
                while other >= 0 and groups[other] != other:
                    other = groups[other]
                group, joined = min(group, other), max(group, other)
                groups[scopes[at]] = group
                if 0 <= joined < len(sizes):
                    groups[joined] = group
    for variable in range(len(sizes)):
        if groups[variable] >= 0:
            groups[variable] = groups[groups[variable]]
        needed[variable] &= groups[variable] < 0
    for factor in range(len(kinds)):
        matters = kinds[factor] & (HAS_ZERO | REPORTED) > 0
        for at in range(scope_starts[factor], scope_starts[factor + 1]):
            matters |= needed[scopes[at]]
        active[factor] &= matters


@kernel
def _doubled(program: Integers, used: int) -> Integers:
    larger = np.empty(2 * len(program), np.int64)
    for at in range(used):
        larger[at] = program[at]
    return larger
