import pytest

from bayescausal.errors import InputError
from bayescausal.outputs import atomic_write, check_output


def test_checking_leaves_nothing_behind(tmp_path):
    assert check_output(str(tmp_path / "new.nc")) == tmp_path / "new.nc"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"), [("no/such.nc", "no folder"), (".", "is a folder"), ("x" * 300, "Cannot write")]
)
def test_a_path_that_cannot_be_written_is_refused(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


def test_an_input_is_refused_under_any_name(tmp_path):
    (data := tmp_path / "data.csv").write_text("x")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for name in ("data.csv", "soft", "hard"):
        with pytest.raises(InputError, match="is an input"):
            check_output(tmp_path / name, [data])


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_a_failed_write_keeps_the_old_file(error, tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(error), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise error
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "out").touch(0o600)
    with atomic_write(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
