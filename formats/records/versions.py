"""Where a workspace keeps the versions that it has published."""

from pathlib import Path

from .manifest import Kind


def serving_folder(workspace: Path, kind: Kind) -> Path:
    return workspace / "serving" / kind


def version_folders(folder: Path) -> list[Path]:
    """The versions in a `serving_folder`, oldest first. The last is the served one."""
    return sorted((path for path in folder.glob("*") if path.name.isdecimal()), key=lambda path: int(path.name))
