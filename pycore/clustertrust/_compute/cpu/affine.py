"""A layer of a network. BLAS would round a row differently as the number of rows changes."""

import numpy as np

from clustertrust._compute.cpu import simd
from clustertrust._compute.cpu.nearest import BLOCK
from clustertrust._compute.jit import kernel


def affine(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    n_outputs = weights.shape[1]
    padded = np.zeros((len(weights), n_outputs + -n_outputs % BLOCK), dtype=np.float32)
    padded[:, :n_outputs] = weights
    outputs = np.empty((len(values), padded.shape[1]), dtype=np.float32)
    _affine(np.ascontiguousarray(values), padded, outputs)
    return outputs[:, :n_outputs]


@kernel
def _affine(values: np.ndarray, weights: np.ndarray, outputs: np.ndarray) -> None:
    last, n_inputs, width = len(values) - 1, values.shape[1], weights.shape[1]
    # Four rows at once, so that each load of weights feeds four sums.
    for a in range(0, len(values), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for start in range(0, width, BLOCK):
            of_a = of_b = of_c = of_d = simd.load(weights, n_inputs * width + start, BLOCK)
            for column in range(n_inputs):
                block = simd.load(weights, column * width + start, BLOCK)
                of_a = simd.add_product(of_a, block, simd.fill(values[a, column], BLOCK))
                of_b = simd.add_product(of_b, block, simd.fill(values[b, column], BLOCK))
                of_c = simd.add_product(of_c, block, simd.fill(values[c, column], BLOCK))
                of_d = simd.add_product(of_d, block, simd.fill(values[d, column], BLOCK))
            simd.store(outputs, a * width + start, of_a)
            simd.store(outputs, b * width + start, of_b)
            simd.store(outputs, c * width + start, of_c)
            simd.store(outputs, d * width + start, of_d)
