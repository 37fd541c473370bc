"""Batched variable elimination: one plan for many rows, each row a SIMD lane.

On a small network this beats planning each row around its own blanks. Messages are not rescaled:
every number is a probability, so a total well above underflow is exact. Other rows get NaN, and
are solved one by one.
"""

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.inference.propagation import TINY

LANES = 64
_index = np.uint64


@kernel
def in_lanes(
    steps: Array, program: Integers, sizes: Integers, values: Floats, codes: Integers, target: int
) -> tuple[Floats, Floats]:
    """Log totals (NaN where too small to trust), and marginals of `target` unless that is -1.

    The steps are those for a row that leaves every variable open, and eliminate `target` last.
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
