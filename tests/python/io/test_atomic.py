import pytest

from clustertrust.io.atomic import atomic_path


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
