"""The choice of device, and whole fits through the torch code."""

import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust._compute import cuda
from clustertrust._utils import devices
from mock_gpu import plug_in
from toc_data import ari, blobs


@pytest.fixture
def mock_gpu(monkeypatch):
    plug_in(monkeypatch)


@pytest.fixture(params=["mock", "real"])
def gpu(request):
    if request.param == "mock":
        request.getfixturevalue("mock_gpu")
    elif not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def _forget_the_machine():
    devices._finds_gpu.cache_clear()
    yield
    devices._finds_gpu.cache_clear()


def chosen(device, cpu_seconds):
    return devices.run_on_device(lambda backend: backend.name, device, cpu_seconds)


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 4},
        {"n_clusters": "auto", "n_landmarks": 1500},
        {"n_clusters": 4, "init": "kmeans", "assignment": "centroid", "n_refinement": 2},
        {"n_clusters": 1, "standardize": True},
    ],
)
def test_fit_through_torch_matches_numba(gpu, options):
    X, _ = blobs((2000, 1500, 600, 100), gap=7)
    X[:3] += 100
    on_cpu, on_gpu = (ct.TOC(**options, device=device).fit(X) for device in ("cpu", "cuda"))
    assert on_cpu.device_ == "cpu" != on_gpu.device_
    assert np.mean(on_gpu.labels_ == on_cpu.labels_) > 0.998
    assert np.mean(on_gpu.states_ == on_cpu.states_) > 0.99
    assert np.abs(on_gpu.confidence_ - on_cpu.confidence_).mean() < 0.002
    assert_allclose(on_gpu.cluster_centers_, on_cpu.cluster_centers_, atol=0.05)


def test_guided_fit_cut_and_ensemble_through_torch(gpu):
    X, truth = blobs(n_markers=150, gap=16)
    y = np.where((np.arange(len(X)) < 40) & (truth < 3), truth, -1)
    assert ari(truth, ct.TOC(4, device="cuda").fit(X, y).labels_) == 1
    assert ari(truth, ct.TOC(2, device="cuda").fit(X).cut(4).labels_) == 1
    for run in ct.ensemble(ct.TOC(4, device="cuda"), X, n_runs=4, subsample=0.8):
        assert ct.ClusterScore(run, truth).to_dict() == ct.ClusterScore(run, run).to_dict()


@pytest.mark.parametrize("n_clusters", ["auto", 4])
def test_gates_through_torch_match_numba(gpu, n_clusters):
    X, truth = blobs((100, 80, 60, 40))
    model = ct.TOC(n_clusters, device="cuda").fit(X, np.where(truth < 2, truth, -1))
    assert ari(truth.clip(max=model.n_clusters_ - 1), model.labels_) == 1
    labels, chances = model.predict(X), model.predict_proba(X)
    model.set_params(device="cpu")
    assert (labels == model.predict(X)).all()
    assert_allclose(chances, model.predict_proba(X), atol=1e-4)


def test_audit_through_torch_matches_numba(gpu):
    X, truth = blobs(gap=6)
    on_cpu, on_gpu = (ct.audit(X, truth, device=device).cells for device in ("cpu", "cuda"))
    assert_allclose(on_gpu["confidence"], on_cpu["confidence"], atol=1e-3)


@pytest.mark.parametrize("approximation", [False, True, "sample"])
def test_silhouettes_through_torch_match_numba(gpu, approximation):
    X, truth = blobs((1500, 900, 100), gap=5)
    runs = [truth, truth % 2, np.where(X[:, 0] > 4, -1, truth)]
    on_cpu, on_gpu = (
        ct.sil_samples_stats(X, runs, approximation, device=device) for device in ("cpu", "cuda")
    )
    assert_allclose(on_gpu, on_cpu, atol=1e-9)


def test_tiny_and_coarse_sets_through_torch(gpu):
    assert sorted(ct.TOC(2, device="cuda").fit_predict([[0.0], [1.0]])) == [0, 1]
    X, truth = blobs((3000, 2000), n_markers=3, gap=14)
    model = ct.TOC(device="cuda").fit(X.round())
    assert ari(truth, model.labels_) == 1
    assert model.predict(X[:1]) == model.labels_[0]


@pytest.mark.parametrize(("fit_on", "predict_on"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_model_moves_between_devices(gpu, tmp_path, fit_on, predict_on):
    X, _ = blobs()
    model = ct.TOC(4, device=fit_on).fit(X)
    model.save(tmp_path / "model.ct")
    cells = ct.load(tmp_path / "model.ct").set_params(device=predict_on).annotate(X)
    assert_array_equal(cells["cluster"], model.labels_)
    assert_allclose(cells["confidence"], model.confidence_, atol=1e-4)


def test_torch_fit_repeats_and_leaves_global_state(gpu):
    X, _ = blobs((3000, 2000), gap=4)
    state = torch.get_rng_state()
    first, second = (ct.TOC(5, device="cuda").fit(X) for _ in range(2))
    assert_array_equal(first.labels_, second.labels_)
    assert_array_equal(first.confidence_, second.confidence_)
    assert torch.equal(torch.get_rng_state(), state)


def test_torch_fit_ignores_the_default_dtype(gpu):
    X, _ = blobs()
    expected = ct.TOC(4, device="cuda").fit(X).confidence_
    torch.set_default_dtype(torch.float64)
    try:
        assert_array_equal(ct.TOC(4, device="cuda").fit(X).confidence_, expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_torch_fit_ignores_the_default_device_and_tf32(gpu):
    X, _ = blobs(n_markers=80, gap=6)
    expected = ct.TOC(4, device="cuda").fit(X).confidence_
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.device("meta"):
            assert_array_equal(ct.TOC(4, device="cuda").fit(X).confidence_, expected)
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(
    "fault",
    [
        np.sqrt,
        lambda ones: ones.numpy(),
        lambda ones: ones + np.ones(2),
        lambda ones: ones * torch.ones(2),
        lambda ones: ones.cpu()[ones > 0],
        lambda ones: ones @ ones,
        lambda ones: ones.index_add_(0, ones.long(), ones + 1),
        lambda ones: ones.gather(0, ones.int()),
        torch.asarray,
    ],
)
def test_mock_gpu_refuses_what_only_works_on_the_cpu(mock_gpu, fault):
    with pytest.raises(TypeError):
        devices.run_on_device(lambda backend: fault(backend.put(np.ones(2, "f"))), "cuda", 0)


def test_auto_takes_the_gpu_for_large_jobs_only(mock_gpu, monkeypatch):
    seconds = 2 * devices.thread_count()
    assert chosen("auto", seconds) == "cpu"
    assert chosen("auto", 100 * seconds) == "cuda:0"
    assert chosen("cpu", 100 * seconds) == "cpu"
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    assert chosen("auto", seconds) == "cuda:0"


def test_an_absent_card_is_named(mock_gpu):
    with pytest.raises(RuntimeError, match="no cuda:3: use cuda:0 to cuda:0"):
        chosen("cuda:3", 0)


@pytest.fixture
def unseen_gpu(mock_gpu, monkeypatch):
    """A machine with a driver, where a CUDA build of torch sees no GPU."""
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (lambda patch: patch.setitem(sys.modules, "torch", None), r"not installed\. Install"),
        (
            lambda patch: patch.setattr(torch.backends.cuda, "is_built", lambda: False),
            r"has no CUDA\. Uninstall it",
        ),
        (lambda patch: patch.setattr(torch.version, "cuda", "13.0"), r"13\.0.*update the driver"),
    ],
    ids=["no torch", "a CPU build", "an old driver"],
)
def test_each_fault_has_its_remedy_and_auto_gives_it_once(unseen_gpu, monkeypatch, fault, remedy):
    fault(monkeypatch)
    with pytest.raises(RuntimeError, match=rf"{remedy}.*pytorch\.org.*device='cpu'"):
        chosen("cuda", 0)
    assert chosen("auto", 0) == "cpu"
    with pytest.warns(UserWarning, match=f"NVIDIA driver.*{remedy}"):
        assert chosen("auto", 1e6) == "cpu"
    assert chosen("auto", 1e6) == "cpu"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda patch: patch.setenv("CUDA_VISIBLE_DEVICES", ""), "CUDA_VISIBLE_DEVICES hides"),
        (lambda patch: patch.setattr(devices.shutil, "which", lambda _: None), "no NVIDIA driver"),
    ],
)
def test_torch_is_not_blamed_where_there_is_no_gpu_to_use(unseen_gpu, monkeypatch, fault, cause):
    fault(monkeypatch)
    with pytest.raises(RuntimeError, match=f"{cause}(?!.*torch)"):
        chosen("cuda", 0)
    assert chosen("auto", 1e6) == "cpu"


def test_a_card_that_the_build_leaves_out_names_the_remedy(mock_gpu):
    def job(backend):
        if backend.xp is torch:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging...")

    remedy = r"does not support the card\. Uninstall it.*pytorch\.org"
    with pytest.raises(RuntimeError, match=remedy):
        devices.run_on_device(job, "cuda", 0)
    with pytest.warns(UserWarning, match=f"goes on with the CPU.*{remedy}"):
        devices.run_on_device(job, "auto", 1e6)


@pytest.mark.parametrize("device", ["gpu", "cuda:", "CUDA", 0, None])
def test_misspelt_device_lists_the_choices(device):
    with pytest.raises(ValueError, match="'auto', 'cpu', 'cuda' or 'cuda:N'"):
        chosen(device, 0)


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("CUDA error: the device is busy\nFor debugging consider..."),
        RuntimeError("Cannot re-initialize CUDA in forked subprocess."),
    ],
)
def test_unusable_gpu_falls_back_under_auto_only(mock_gpu, error):
    def job(backend):
        if backend.xp is torch:
            raise error
        return "done"

    with pytest.warns(UserWarning, match=f"goes on with the CPU: {str(error)[:18]}.*$"):
        assert devices.run_on_device(job, "auto", 1e6) == "done"
    with pytest.raises(type(error)):
        devices.run_on_device(job, "cuda", 1e6)


def test_broken_torch_falls_back_under_auto(monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libcudnn.so.9: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    with pytest.warns(UserWarning, match="goes on with the CPU: libcudnn"):
        assert chosen("auto", 1e6) == "cpu"


def test_chunks_take_half_of_the_free_memory(mock_gpu):
    sizes = cuda.TorchBackend("cuda:0").map_chunks(
        lambda rows: rows.stop - rows.start, 640, 1 << 20
    )
    assert sizes == [32] * 20


def test_out_of_memory_shrinks_the_chunk():
    def job(rows):
        if rows.stop - rows.start > 30:
            raise torch.cuda.OutOfMemoryError
        return np.arange(100)[rows]

    parts = cuda.TorchBackend("cpu").map_chunks(job, 100, 1)
    assert_array_equal(np.concatenate(parts), np.arange(100))
