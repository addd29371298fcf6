"""Fuzzy and Hypersphere ARTMAP, against a slow transcription of their rules and the peer."""

from collections import Counter

import numpy as np
import overlapindex
import pandas as pd
import pytest

from clustertrust import OverlapIndex
from clustertrust.metrics.overlap import artmap

pytestmark = pytest.mark.filterwarnings("ignore:Labels with a single prototype")
both_models = pytest.mark.parametrize("model_type", ["Fuzzy", "Hypersphere"])
every_rule = pytest.mark.parametrize("rule", ["MT+", "MT-", "MT0", "MT1", "MT~"])


def stream(n=120, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 2))
    return X, np.digitize(X[:, 0] + 0.15 * rng.normal(size=n), [0.35, 0.65])


class SlowArtmap:
    def __init__(self, model_type, rho, rule):
        self.fuzzy, self.rho, self.rule = model_type == "Fuzzy", rho, rule
        self.weights, self.radii, self.owners = [], [], []

    def respond(self, x, j):
        z, w = np.r_[x, 1 - x], self.weights[j]
        if self.fuzzy:
            return sum(np.minimum(z, w)) / (1e-10 + sum(w)), sum(np.minimum(z, w)) / len(x)
        reach = max(self.radii[j], np.linalg.norm(z - w))
        return (2 - reach) / (2 - self.radii[j] + 1e-10), 1 - reach / 2

    def learn(self, x, label):
        z, rho = np.r_[x, 1 - x], self.rho
        responses = [self.respond(x, j) for j in range(len(self.owners))]
        for j in sorted(range(len(responses)), key=lambda j: -responses[j][0]):
            match = responses[j][1]
            if match < rho or (match == rho and self.rule in ("MT0", "MT~")):
                continue
            if self.owners[j] == label:
                self.update(z, j)
                return j
            raised = {"MT+": match + 1e-10, "MT-": match - 1e-10, "MT0": match, "MT1": np.inf}
            rho = raised.get(self.rule, rho)
        self.weights.append(z)
        self.radii.append(0.0)
        self.owners.append(label)
        return len(self.owners) - 1

    def update(self, z, j):
        w, radius = self.weights[j], self.radii[j]
        distance = np.linalg.norm(z - w)
        moved = w + (z - w) / 2 * (1 - min(radius, distance) / (distance + 1e-10))
        self.weights[j] = np.minimum(z, w) if self.fuzzy else moved
        self.radii[j] = (radius + max(radius, distance)) / 2

    def overlaps(self, x, a, b, best=None, newest=np.inf):
        active = {j: self.respond(x, j)[0] for j in range(len(self.owners)) if j <= newest}
        own = {j: s for j, s in active.items() if self.owners[j] == a}
        rival = [s for j, s in active.items() if self.owners[j] == b]
        if not rival:
            return self.overlaps(x, a, b, best)
        top = own.pop(max(own, key=own.get) if best is None else best)
        return max(rival) > max(own.values()) if own else max(rival) >= top


def event_counts(model):
    table = model.pair_table().set_index(["label", "competitor"])
    return Counter(table["n_overlapping"].to_dict())


@both_models
@every_rule
def test_fit_follows_the_rules(model_type, rule, monkeypatch):
    monkeypatch.setattr(artmap, "ROWS_PER_CALL", 50)
    X, y = stream()
    slow = SlowArtmap(model_type, 0.7, rule)
    for x, label in zip(X, y, strict=True):
        slow.learn(x, label)
    model = OverlapIndex(model_type=model_type, rho=0.7, match_tracking=rule).fit(X, y)
    np.testing.assert_allclose(model.to_state()["weights"], slow.weights, atol=1e-14)
    assert event_counts(model) == {
        (a, b): sum(slow.overlaps(x, a, b) for x in X[y == a]) for a, b in model.pairwise_index
    }
    ids = range(len(slow.owners))
    assert model.predict(X).tolist() == [max(ids, key=lambda j: slow.respond(x, j)[0]) for x in X]


@both_models
@every_rule
def test_ties_on_a_grid_follow_the_rules(model_type, rule):
    X, y = stream()
    X = np.round(X * 4) / 4
    slow = SlowArtmap(model_type, 0.75, rule)
    for x, label in zip(X, y, strict=True):
        slow.learn(x, label)
    model = OverlapIndex(model_type=model_type, rho=0.75, match_tracking=rule).fit(X, y)
    np.testing.assert_allclose(model.to_state()["weights"], slow.weights, atol=1e-14)


@both_models
@pytest.mark.filterwarnings("ignore:Some labels have had no row")
@pytest.mark.parametrize("size", [1, 25, 120])
def test_batches_follow_the_rules(model_type, size):
    X, y = stream()
    slow, model = SlowArtmap(model_type, 0.8, "MT+"), OverlapIndex(model_type=model_type, rho=0.8)
    events, judged, newest = Counter(), Counter(), 0
    for start in range(0, len(X), size):
        batch = X[start : start + size], y[start : start + size]
        winners = list(map(slow.learn, *batch, strict=False))
        for x, a, winner in zip(*batch, winners, strict=True):
            newest = max(newest, winner)
            for b in set(slow.owners) - {a}:
                events[a, b] += slow.overlaps(x, a, b, winner, newest)
                judged[a, b] += 1
        index = model.add_sample(X[start], y[start]) if size == 1 else model.add_batch(*batch)
    assert event_counts(model) == events
    assert dict(model.pairwise_cardinality) == judged
    assert model.cluster_cardinality == Counter(y)
    worst = [min(1 - events[p] / judged[p] for p in judged if p[0] == a) for a in range(3)]
    assert index == pytest.approx(np.mean(worst))


@both_models
@every_rule
def test_equal_to_the_peer(model_type, rule):
    peer = overlapindex.OverlapIndex
    X, y = stream(80)
    options = {"model_type": model_type, "match_tracking": rule, "rho": 0.85, "r_hat": 2.0}
    ours, theirs = OverlapIndex(**options).fit(X, y), peer(**options).fit(X, y)
    assert ours.rev_map == theirs.rev_map
    for pair, score in ours.pairwise_index.items():
        assert score == pytest.approx(theirs.pairwise_index[pair], abs=1e-12)

    # A stream's first rows are judged differently on purpose; later ones must add the same events.
    def their_counts():
        sizes, scores = theirs.cluster_cardinality, theirs.pairwise_index
        return Counter({p: round(sizes[p[0]] * (1 - scores[p])) for p in ours.pairwise_index})

    ours, theirs = (make(**options).partial_fit(X[:40], y[:40]) for make in (OverlapIndex, peer))
    our_first, their_first = event_counts(ours), their_counts()
    for model in ours, theirs:
        model.add_batch(X[40:], y[40:])
    assert event_counts(ours) - our_first == their_counts() - their_first


@both_models
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_defaults_separate_what_is_separate_and_nothing_else(model_type, method):
    def index(X, y):
        return getattr(OverlapIndex(model_type=model_type), method)(X, y).index

    X = np.array([0, 0.02, 0.2, 0.22, 0.8, 0.82, 0.98, 1])[:, None]
    assert index(X, [0] * 4 + [1] * 4) == 1
    assert index([[0.1], [0.1], [0.9], [0.9]], list("aabb")) == 1
    assert index([[0.1]] * 40 + [[0.9]], list("ab" * 20 + "c")) == pytest.approx(1 / 3)


def test_rows_are_not_clean_against_labels_yet_to_come():
    X, _ = stream(400)
    y = np.repeat(["a", "b"], 200)
    order = np.random.default_rng(1).permutation(400)
    shuffled = OverlapIndex(model_type="Fuzzy").add_batch(X[order], y[order])
    assert OverlapIndex(model_type="Fuzzy").add_batch(X, y) < shuffled + 0.1

    model = OverlapIndex(model_type="Fuzzy")
    assert np.isnan(model.add_batch(X[:200], y[:200]))
    with pytest.warns(RuntimeWarning, match="NaN.*'a'"):
        model.partial_fit(X[200:], y[200:])
    assert model.unevaluable_pairs_ == (("a", "b"),)
    model.add_batch(X[:10], y[:10])
    assert model.pairwise_cardinality["a", "b"] == 10
    with pytest.warns(RuntimeWarning, match=r"\('a', 'c'\), \('b', 'c'\)"):
        model.add_batch(X[:10] / 2, ["c"] * 10)


def as_r_returns(value):
    if not isinstance(value, np.ndarray):
        return float(value) if type(value) is int else value
    if value.dtype.kind == "U":
        return value.tolist()
    return value.item() if value.size == 1 else np.asfortranarray(value, dtype=float)


@both_models
@pytest.mark.parametrize("n_first", [0, 1, 60])
@pytest.mark.filterwarnings("ignore:Some labels have had no row")
def test_a_stream_goes_on_from_its_plain_state(model_type, n_first, tmp_path):
    X, y = stream()
    X, y = pd.DataFrame(X, columns=["CD3", "CD4"]), np.array(["B", "T", "NK"])[y]
    model = OverlapIndex(model_type=model_type, rho=0.8, exclude_classes="NK")
    model.partial_fit(X[:61], [*y[:n_first], *[None] * (61 - n_first)])
    state = model.to_state()
    np.savez(tmp_path / "model.npz", **state)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as saved:
        copies = [OverlapIndex.from_state(saved)]
    copies.append(OverlapIndex.from_state({key: as_r_returns(state[key]) for key in state}))
    model.partial_fit(X[61:], y[61:])
    for copy in copies:
        assert copy.add_batch(X[61:][["CD4", "CD3"]], y[61:]) == model.index
        assert copy.n_missing_ == 61 - n_first
        np.testing.assert_equal(copy.to_state(), model.to_state())


def test_a_damaged_state_is_refused():
    state = OverlapIndex(model_type="Fuzzy").fit(*stream()).to_state()
    for change in {"owners": state["owners"] + 1}, {"extents": [1.0]}, {"format": 2}:
        with pytest.raises(ValueError, match="state is not"):
            OverlapIndex.from_state(state | change)


def test_a_bad_batch_loses_nothing():
    X, y = stream()
    model = OverlapIndex(model_type="Fuzzy").fit(X, y)
    before = model.to_state()
    for error, call, arguments in [
        (ValueError, model.add_batch, (X + 0.5, y)),
        (ValueError, model.add_batch, (X[:, :1], y)),
        (NotImplementedError, model.add_batch, (X[:2], [{0, 1}, {1}])),
        (NotImplementedError, model.fit, (X[:2], [{0, 1}, {1}])),
        (NotImplementedError, model.score_fixed, (X, y)),
        (NotImplementedError, model.cross_fit_score, (X, y)),
        (TypeError, model.add_sample, (X[0], {0})),
    ]:
        with pytest.raises(error):
            call(*arguments)
    np.testing.assert_equal(model.to_state(), before)
    with pytest.raises(ValueError, match="model_type has changed"):
        model.set_params(model_type="Hypersphere").add_batch(X, y)
