import pytest

from clustertrust.io.atomic import atomic_path, derived_mode


def test_the_target_appears_only_at_the_end(tmp_path):
    target = tmp_path / "table.csv"
    with atomic_path(str(target)) as temporary:
        temporary.write_text("new")
        assert (temporary.parent, temporary.suffix) == (tmp_path, ".csv")
        assert not target.exists()
    assert target.read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


def test_permissions_are_those_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_path(tmp_path / "atomic") as temporary:
        temporary.touch()
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_keeps_the_old_file_and_leaves_nothing_else(tmp_path, error):
    target = tmp_path / "table.csv"
    target.write_text("old")

    def write_half():
        with atomic_path(target) as temporary:
            temporary.write_text("half")
            raise error

    with pytest.raises(error):
        write_half()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_errors_name_the_target_and_not_the_temporary(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.ct: there is no folder"):
        atomic_path(tmp_path / "absent" / "model.ct").__enter__()
    with pytest.raises(IsADirectoryError, match="it is a folder"):
        atomic_path(tmp_path).__enter__()


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_a_replaced_file_keeps_its_stricter_permissions_throughout(tmp_path, mode):
    target = tmp_path / "model.ct"
    target.touch(mode)
    with atomic_path(target) as temporary:
        assert temporary.stat().st_mode & 0o077 == mode & 0o077
        temporary.write_text("new")
    assert target.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    ("inputs", "allowed"), [([0o644, 0o600], 0o700), ([0o440], 0o770), ([0o444], 0o777)]
)
def test_a_result_is_for_those_who_can_read_all_its_inputs(tmp_path, inputs, allowed):
    paths = [tmp_path / f"{mode}.fcs" for mode in inputs]
    for path, mode in zip(paths, inputs, strict=True):
        path.touch(mode)
    (tmp_path / "plain").touch()
    with atomic_path(tmp_path / "result", derived_mode(paths)):
        pass
    expected = (tmp_path / "plain").stat().st_mode & allowed
    assert (tmp_path / "result").stat().st_mode & 0o777 == expected
