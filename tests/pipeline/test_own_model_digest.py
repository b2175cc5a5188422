"""An edit to any code that a user's own model imports changes the Trainer's key."""

import sys

import pytest

from textmill.pipeline import code_digest

FILES = {
    "my_models/__init__.py": "raise RuntimeError('the digest must not run any code')",
    "my_models/deep/__init__.py": "",
    "my_models/deep/model.py": "import keras, os.path, absent, my_helper\nfrom . import sibling\nfrom ..up import x",
    "my_models/deep/sibling.py": "def build():\n    from my_namespace.inner import lazy",
    "my_models/up.py": "from my_models.deep import model",
    "my_helper.py": "from my_second import *",
    "my_second.py": "this does not parse",
    "my_namespace/inner/lazy.py": "",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, source in (FILES | {"my_models/unused.py": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_each_imported_file_counts_and_no_other(project):
    def changed_by_editing(name):
        before = code_digest.code_digest(own_module="my_models.deep.model")
        (project / name).write_text((project / name).read_text() + "\nEDITED = True\n")
        return code_digest.code_digest(own_module="my_models.deep.model") != before

    assert list(filter(changed_by_editing, [*FILES, "my_models/unused.py"])) == list(FILES)
    assert "my_models" not in sys.modules


def test_an_installed_library_is_not_followed(project):
    files = code_digest._users_files("my_models.deep.model")
    assert [file.parts[-2:] for file in files if not file.is_relative_to(project)] == [("keras", "__init__.py")]
