import os
import subprocess
import sys

import pytest

from skillbench.core.errors import SkillbenchError
from skillbench.providers import local
from skillbench.providers.local import source


def test_a_files_identity_follows_its_size_and_time(tmp_path):
    path = tmp_path / "model.gguf"
    identities = []
    for content, modified in [(b"GGUF1", 1), (b"GGUF1", 1), (b"GGUF12", 1), (b"GGUF21", 2)]:
        path.write_bytes(content)
        os.utime(path, (modified, modified))
        identities.append(local.identity(str(path)))
    assert identities[0] == identities[1]
    assert len(set(identities)) == 3
    assert str(tmp_path) not in identities[0]


def test_a_repositorys_identity_follows_its_name_quantisation_and_recipe(monkeypatch):
    identities = {local.identity(ref) for ref in ("a/b", "a/c", "a/b:Q8_0", "a/b:q8_0")}
    assert len(identities) == 3
    monkeypatch.setattr(source, "RECIPE", source.RECIPE + 1)
    assert local.identity("a/b") not in identities


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        ("missing.gguf", "does not exist"),
        ("models/missing.gguf", "does not exist"),
        ("./missing", "does not exist"),
        ("notes.txt", "not a GGUF file"),
        (".", "is a folder"),
        *((ref, "neither a GGUF file nor") for ref in ("", "word", "a/b/c", "a b/c", "a/b:", "a/b..c", "a--b/c")),
    ],
)
def test_a_bad_reference_is_refused(ref, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("text")
    with pytest.raises(SkillbenchError, match=message):
        local.identity(ref)


def test_a_missing_extra_is_named(monkeypatch):
    assert local.is_installed()
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    assert not local.is_installed()
    with pytest.raises(SkillbenchError, match="'local' extra"), local.serve("a/b", print):
        pass


def test_importing_loads_nothing_heavy():
    code = "import sys, skillbench.providers.local; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"gguf", "huggingface_hub", "numpy", "xllamacpp"} & set(loaded)
