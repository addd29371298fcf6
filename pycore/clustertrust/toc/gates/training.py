"""Training the network, by AdamW on small batches.

It runs on the host whatever the device, as a GPU gains nothing on products this small.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from clustertrust._compute.cpu import CpuBackend
from clustertrust.toc.gates.network import Network, choose_inputs, softmax

# Chosen on the design sets of benchmarks/gates.py.
HIDDEN_UNITS = (96, 48)
STEPS_PER_ROOT_CELL, STEP_LIMITS = 10, (80, 1500)
BATCH_PER_ROOT_CELL, BATCH_LIMITS = 4, (32, 256)
LEARNING_RATE = 0.02
WARM_UP_SHARE = 0.05
WEIGHT_DECAY = 0.02
LASSO = 0.06  # on the first layer, over the root of the cells: a gate uses few markers
DROPOUT, DROPOUT_LIMITS = 2, (0.03, 0.15)  # of the inputs, over the root of the cells
JITTER = 0.25  # of the drift between samples
BALANCE = 0.35  # a population's cells are drawn as its size to the power of minus this

MOMENT_RATES = (0.1, 0.01)  # Adam's 1 - beta
N_MASKS = 16  # random draws for dropout and jitter, which the batches take in turn


def train_network(
    points: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    n_outputs: int,
    drift: np.ndarray,
    rng: np.random.Generator,
) -> Network:
    """A network for the `codes` of `points`, each of which counts as `weights` cells.

    `drift` is how far each marker's level varies between samples. The points are jittered by a
    share of it, so that no border rests on a detail of one sample.
    """
    # Outputs and draws go by the data, so that neither names nor the order of markers matter.
    output_of = pd.unique(np.r_[codes, np.arange(n_outputs)]).argsort()
    codes, drift_ranks = output_of[codes], drift.argsort().argsort()
    inputs = choose_inputs(points, codes, weights, rng)
    n_cells, n_inputs = float(weights.sum()), len(inputs.markers)
    n_steps = int(np.clip(STEPS_PER_ROOT_CELL * n_cells**0.5, *STEP_LIMITS))
    batch_size = int(np.clip(BATCH_PER_ROOT_CELL * n_cells**0.5, *BATCH_LIMITS))

    # Rare populations are drawn more often, and their logits are raised to match while training.
    # So the trained logits hold the true shares, and a code with no cells is never likely.
    sizes = np.bincount(codes, weights, n_outputs)
    boosts = (sizes / sizes.max()).clip(1e-9) ** -BALANCE
    chances = weights * boosts[codes]
    batches = rng.choice(len(points), (n_steps, batch_size), p=chances / chances.sum())
    offsets = np.log(boosts).astype(np.float32)
    dropout = float(np.clip(DROPOUT / n_cells**0.5, *DROPOUT_LIMITS))
    is_kept = rng.random((N_MASKS, batch_size, n_inputs), np.float32) >= dropout
    masks = is_kept / np.float32(1 - dropout)
    jitters = rng.standard_normal((N_MASKS, batch_size, len(drift)), np.float32)
    jitters = jitters.take(drift_ranks, axis=2) * (JITTER * drift).astype(np.float32)

    widths = [n_inputs, *HIDDEN_UNITS, n_outputs]
    parameters, layers = _zero_layers(widths)
    gradient, layer_gradients = _zero_layers(widths)
    for layer in layers:
        layer[:-1] = rng.normal(scale=(len(layer) - 1) ** -0.5, size=layer[:-1].shape)
    optimizer = _AdamW(parameters, n_steps)
    for step, rows in enumerate(batches):
        batch = inputs.of(CpuBackend(), points[rows] + jitters[step % N_MASKS])
        batch *= masks[step % N_MASKS]
        backpropagate(layers, batch, offsets, codes[rows], layer_gradients)
        layer_gradients[0][:-1] += LASSO / n_cells**0.5 * np.sign(layers[0][:-1])
        optimizer.step(gradient)
    first, second, last = layers
    return Network(inputs, first.copy(), second.copy(), last.take(output_of, axis=1))


def backpropagate(
    layers: list[np.ndarray],
    batch: np.ndarray,
    offsets: np.ndarray,
    codes: np.ndarray,
    gradients: list[np.ndarray],
) -> None:
    """Fill `gradients` with those of the mean cross-entropy, with `offsets` added to the logits."""
    activations = [batch]
    for layer in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ layer[:-1] + layer[-1], 0))
    errors = softmax(CpuBackend(), activations[-1] @ layers[-1][:-1] + (layers[-1][-1] + offsets))
    errors[np.arange(len(codes)), codes] -= 1
    errors[np.abs(errors) < 1e-9] = 0  # their products would be denormal, which is slow
    errors /= len(codes)
    for depth in reversed(range(len(layers))):
        np.matmul(activations[depth].T, errors, out=gradients[depth][:-1])
        errors.sum(axis=0, out=gradients[depth][-1])
        if depth:
            errors = (errors @ layers[depth][:-1].T) * (activations[depth] > 0)


class _AdamW:
    """Updates `parameters` in place, at a rate that rises briefly and then falls to nothing."""

    def __init__(self, parameters: np.ndarray, n_steps: int) -> None:
        self.parameters, self.n_steps, self.n_done = parameters, n_steps, 0
        self.mean, self.mean_square = np.zeros_like(parameters), np.zeros_like(parameters)

    def step(self, gradient: np.ndarray) -> None:
        self.n_done += 1
        elapsed = self.n_done / (self.n_steps + 1)
        rate = LEARNING_RATE * min(elapsed / WARM_UP_SHARE, (1 - elapsed) / (1 - WARM_UP_SHARE))
        gradient = gradient + 1e-15  # keeps the moments of a silent unit from becoming denormal
        self.mean += MOMENT_RATES[0] * (gradient - self.mean)
        self.mean_square += MOMENT_RATES[1] * (gradient * gradient - self.mean_square)
        first_bias, second_bias = (1 - (1 - one) ** self.n_done for one in MOMENT_RATES)
        self.parameters *= 1 - rate * WEIGHT_DECAY
        size = rate * second_bias**0.5 / first_bias
        self.parameters -= size * self.mean / (np.sqrt(self.mean_square) + 1e-8)


def _zero_layers(widths: list[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """One flat array, so that a step updates all at once, and the layers as views of it."""
    sizes = [(n_inputs + 1) * n_outputs for n_inputs, n_outputs in pairwise(widths)]
    flat = np.zeros(sum(sizes), dtype=np.float32)
    parts = np.split(flat, np.cumsum(sizes)[:-1])
    return flat, [part.reshape(-1, width) for part, width in zip(parts, widths[1:], strict=True)]
