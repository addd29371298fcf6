"""The network's gradients, and the shares that it learns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from clustertrust._compute.cpu import CpuBackend
from clustertrust.toc.gates.network import softmax
from clustertrust.toc.gates.training import backpropagate, train_network


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in [(4, 5), (6, 4), (5, 3)]]
    batch, offsets, codes = rng.normal(size=(7, 3)), rng.normal(size=3), rng.integers(3, size=7)

    def loss():
        values = batch
        for layer in layers:
            logits = values @ layer[:-1] + layer[-1]
            values = logits.clip(0)
        return -log_softmax(logits + offsets, axis=1)[np.arange(7), codes].mean()

    gradients = [np.zeros_like(layer) for layer in layers]
    backpropagate(layers, batch, offsets, codes, gradients)
    for layer, gradient in zip(layers, gradients, strict=True):
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-7
            assert gradient[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


def test_names_that_no_marker_tells_apart_get_their_weighted_shares():
    rng, backend = np.random.default_rng(0), CpuBackend()
    points, codes = rng.normal(size=(3000, 2)).astype(np.float32), np.arange(3000) % 2
    network = train_network(points, codes, np.where(codes, 0.2, 1.8), 3, np.zeros(2), rng)
    shares = softmax(backend, network.logits(backend, points)).mean(axis=0)
    assert_allclose(shares, [0.9, 0.1, 0], atol=0.02)
