import os

import pytest

from seuil import InputError
from seuil.common.files import write_directory, write_file
from seuil.common.json_files import read_json, serialize_json


def list_contents(directory):
    return {
        str(p.relative_to(directory)): p.is_file() and p.read_text() for p in directory.rglob("*")
    }


def test_nothing_is_overwritten_by_default(tmp_path):
    write_file(tmp_path / "new" / "a.txt", "one")
    with pytest.raises(InputError, match="already exists"):
        write_file(tmp_path / "new" / "a.txt", "two")
    with pytest.raises(InputError, match="already exists"):
        write_directory(tmp_path / "new", {"b.txt": "two"})
    assert list_contents(tmp_path) == {"new": False, "new/a.txt": "one"}


def test_replacing_a_directory_keeps_the_users_other_files(tmp_path):
    write_directory(tmp_path / "run", {"a.txt": "old", "mine.txt": "mine"})
    write_directory(tmp_path / "run", {"a.txt": "new"}, overwrite=True)
    assert list_contents(tmp_path / "run") == {"a.txt": "new", "mine.txt": "mine"}


def test_a_full_disk_leaves_what_was_there(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write_directory(tmp_path / "run", {"a.txt": "old"})
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    for name in ("run", "other"):
        with pytest.raises(InputError, match="No space left"):
            write_directory(tmp_path / name, {"a.txt": "new"}, overwrite=True)
    assert list_contents(tmp_path) == {"run": False, "run/a.txt": "old"}


def test_files_and_directories_are_not_confused(tmp_path):
    file = write_file(tmp_path / "a", "text")
    with pytest.raises(InputError, match="is a file"):
        write_directory(file, {}, overwrite=True)
    with pytest.raises(InputError, match="is a file"):
        write_file(file / "b", "text")
    with pytest.raises(InputError, match="is a directory"):
        write_file(tmp_path, "text", overwrite=True)


def test_json_names_its_format_and_version(tmp_path):
    path = write_file(tmp_path / "a.json", serialize_json("thing", 2, {"débit": [0.1]}))
    assert read_json(path, "thing", 2) == {"débit": [0.1]}
    for kind, version, cause in [("thing", 1, "newer"), ("other", 2, "not a other")]:
        with pytest.raises(InputError, match=cause):
            read_json(path, kind, version)
    with pytest.raises(InputError, match="Cannot read"):
        read_json(tmp_path / "absent.json", "thing", 1)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        write_file(pipe, "text", overwrite=True)
    assert pipe.is_fifo()
