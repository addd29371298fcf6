"""Saved models come back whole, and damaged ones are refused."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import clustertrust as ct
from clustertrust.toc.model_file import FORMAT_VERSION
from clustertrust.toc.model_file.layout import ARRAYS
from toc_data import blobs

X, TRUTH = blobs((60, 40, 30), n_markers=3)
FRAME = pd.DataFrame(X, columns=["CD3", "CD4", "γδ"])
STORED = Path(__file__).with_name("stored")


@pytest.fixture
def path(tmp_path):
    ct.TOC(3).fit(FRAME).save(tmp_path / "model.ct")
    return tmp_path / "model.ct"


def rewrite(path, **changes):
    with np.load(path) as archive:
        arrays = {**archive, **changes}
    with path.open("wb") as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


def rewrite_header(path, **changes):
    with np.load(path) as archive:
        header = json.loads(archive["header"].tobytes()) | changes
    rewrite(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8))


@pytest.mark.parametrize(
    ("data", "options", "y"),
    [
        (X, {"n_clusters": 1}, None),
        (X, {"n_clusters": 3, "init": "kmeans", "standardize": True, "random_state": 5}, None),
        (FRAME.rename(index=str), {"n_clusters": 3, "init": 10 * TRUTH}, None),
        (FRAME, {"n_clusters": 3}, np.array(["T", None, "B"])[TRUTH]),
        (FRAME, {"n_clusters": 3}, [[(1, "a"), 2, "2"][group] for group in TRUTH]),
        (FRAME.set_index([pd.CategoricalIndex(TRUTH), np.arange(len(X))]), {"n_clusters": 3}, None),
        (FRAME.set_index(pd.to_datetime(np.arange(len(X)), unit="s")), {"n_clusters": 3}, None),
    ],
)
def test_round_trip(tmp_path, data, options, y):
    model = ct.TOC(**options).fit(data, y)
    model.save(tmp_path / "model")
    loaded = ct.load(tmp_path / "model")
    assert vars(loaded).keys() == vars(model).keys()
    for name in vars(model).keys() - {"model_"}:
        assert_array_equal(getattr(loaded, name), getattr(model, name), err_msg=name)
    assert_frame_equal(loaded.annotate(), model.annotate())
    assert_frame_equal(loaded.annotate(X + 0.3), model.annotate(X + 0.3))
    assert_frame_equal(loaded.cut("auto").annotate(), model.cut("auto").annotate())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_still_opens(version):
    """Each stored model was fitted on FRAME with 3 clusters, by the release that it names."""
    model = ct.load(STORED / f"model-format-{version}.ct")
    assert_array_equal(model.labels_, TRUTH)
    assert_array_equal(model.predict(FRAME + 0.1), TRUTH)
    anew = ct.TOC(3).fit(FRAME).confidence_  # format 1 stored another kind of confidence
    assert_allclose(model.annotate(FRAME)["confidence"], anew, atol=1e-5)
    assert model.cut(2).n_clusters_ == 2


def test_failed_save_keeps_the_old_file(path, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    before, model = path.read_bytes(), ct.load(path)
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="disk full"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_newer_format_asks_for_an_upgrade(path):
    rewrite_header(path, format_version=FORMAT_VERSION + 1)
    with pytest.raises(ValueError, match="Upgrade clustertrust"):
        ct.load(path)


def test_pickle_is_never_read(path):
    rewrite(path, weights=np.array([object()]))
    with pytest.raises(ValueError, match=r"damaged.*allow_pickle"):
        ct.load(path)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_truncated_file_is_refused(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"model\.ct is damaged"):
        ct.load(path)


def test_altered_byte_is_refused_or_harmless(path):
    original, expected = path.read_bytes(), ct.load(path).annotate(FRAME)
    rng, messages = np.random.default_rng(0), []
    for position in rng.integers(len(original), size=200):
        altered = bytearray(original)
        altered[position] ^= 1 << rng.integers(8)
        path.write_bytes(altered)
        try:
            assert_frame_equal(ct.load(path).annotate(FRAME), expected)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 150
    assert all("is damaged" in message for message in messages)


@pytest.mark.parametrize("name", [name for name in ARRAYS if name != "codes"])
def test_missing_or_misshapen_array_is_refused(path, name):
    with np.load(path) as archive:
        array = archive[name]
    for changed in (None, array[:-1], array.astype(np.float16)):
        rewrite(path, **{name: changed})
        with pytest.raises(ValueError, match="is damaged"):
            ct.load(path)


@pytest.mark.parametrize(
    "name", ["neighbors", "cell_neighbors", "list_members", "micro_clusters", "labels"]
)
def test_index_out_of_range_never_reaches_a_kernel(path, name):
    with np.load(path) as archive:
        rewrite(path, **{name: archive[name] + 10_000})
    with pytest.raises(ValueError, match=f"{name} holds an impossible value"):
        ct.load(path)


def test_small_file_cannot_ask_for_much_memory(tmp_path):
    claim = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(claim, header)
    for content in (claim.getvalue(), bytes(10_000_000)):
        with zipfile.ZipFile(tmp_path / "bomb.ct", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("header.npy", content)
        with pytest.raises(ValueError, match="is damaged"):
            ct.load(tmp_path / "bomb.ct")
