import os
from pathlib import Path

from skillbench.store import files


def test_a_write_waits_for_a_reader_on_windows(tmp_path, monkeypatch):
    path = tmp_path / "latest.json"
    path.write_text("old")
    with path.open() as reader:
        if os.name != "nt":
            replace = Path.replace

            def as_on_windows(draft, target):
                if not reader.closed:
                    raise PermissionError
                replace(draft, target)

            monkeypatch.setattr(Path, "replace", as_on_windows)
            monkeypatch.setattr(files, "_WAITS_FOR_A_READER", (0,))
        monkeypatch.setattr(files.time, "sleep", lambda _: reader.close())
        files.write_text(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]
