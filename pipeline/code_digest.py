"""A digest of the code that a step runs. TFX's cache sees only its import path.

Imports are read from the source, so that none of the code is run.
"""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import pkgutil
import site
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

LIBRARIES = ("keras", "sentencepiece", "tensorflow", "tensorflow-transform")
ROOT = Path(__file__).parent.parent


def code_digest(*modules: str, own_module: str | None = None) -> str:
    """A digest of modules such as `components.transform`, all of ours that they import, and the libraries' versions.

    `own_module` names the module of a user's own model, which counts with all of the user's code that it imports.
    """
    files = _our_files([ROOT.joinpath(*module.split(".")).with_suffix(".py") for module in modules])
    if own_module:
        files |= _users_files(own_module)
    contents = sorted(file.name.encode() + b"\0" + file.read_bytes() for file in files)
    return hashlib.sha256(b"\0".join([*contents, _library_versions()])).hexdigest()[:32]


def import_folder(module: str) -> str | None:
    """The folder that PYTHONPATH must hold for a module to be found. None if it is installed, or nowhere."""
    spec = _find_module(module.partition(".")[0])
    place = next(iter(spec.submodule_search_locations or []), spec.origin) if spec else None
    return str(Path(place).parent) if place and not _is_installed(Path(place)) else None


@functools.cache
def _library_versions() -> bytes:
    return " ".join(map(importlib.metadata.version, LIBRARIES)).encode()


def _our_files(waiting: list[Path]) -> set[Path]:
    """These files and all that they reach by relative imports, which is how textmill's modules import each other."""
    files = set()
    while waiting:
        file = waiting.pop()
        if file not in files:
            files.add(file)
            for level, name in _imports(file.read_bytes()):
                if level:
                    stem = file.parents[level - 1].joinpath(*name.split("."))
                    waiting += filter(Path.is_file, (Path(f"{stem}.py"), stem / "__init__.py"))
    return files


def _users_files(module: str) -> set[Path]:
    """The files of a module and of all that it imports. An installed library's own imports are not followed."""
    own_package = module.partition(".")[0]
    files, seen, waiting = set(), set(), [module]
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in seen or package in ("", "textmill", *sys.stdlib_module_names):
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])  # importing a module also runs the packages above it
        spec = _find_module(name)
        if not spec or not spec.origin or not (file := Path(spec.origin)).is_file():
            continue
        files.add(file)
        if file.suffix == ".py" and (package == own_package or not _is_installed(file)):
            waiting += _absolute_imports(file, spec.parent or "")
    return files


def _absolute_imports(file: Path, package: str) -> Iterator[str]:
    """The full names of what a file of `package` imports."""
    parents = package.split(".")
    for level, name in _imports(file.read_bytes()):
        start = parents[: len(parents) - level + 1] if level else []
        yield ".".join(filter(None, [*start, name]))


@functools.cache
def _imports(source: bytes) -> list[tuple[int, str]]:
    """The number of leading dots and the name of each module that the source may import.

    `from a import b` gives both `a` and `a.b`, as `b` may be a module.
    """
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the step that imports it will say so
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            found += [(node.level, module)]
            found += [(node.level, f"{module}.{alias.name}".lstrip(".")) for alias in node.names]
    return found


def _find_module(name: str) -> ModuleSpec | None:
    """As `importlib.util.find_spec`, but without importing the packages above the module."""
    parent_name, _, _ = name.rpartition(".")
    if not parent_name:
        try:
            return importlib.util.find_spec(name)
        except ValueError:  # such as __main__, which was not imported by name
            return None
    parent = _find_module(parent_name)
    for folder in (parent.submodule_search_locations or []) if parent else []:
        finder = pkgutil.get_importer(folder)
        if finder and (spec := finder.find_spec(name)):
            return spec
    return None


def _is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, [*site.getsitepackages(), site.getusersitepackages()]))
