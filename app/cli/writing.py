"""The files that commands write beside what they print."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from app.errors import InvalidInputError

Report = Annotated[Path | None, typer.Option(help="Write one HTML page with plots.")]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before the long work, refuse a path that would lose data or cannot be written."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InvalidInputError(f"cannot write {path}: it would overwrite another given file")
        if not path.resolve().parent.is_dir():
            raise InvalidInputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_dir():
            raise InvalidInputError(f"cannot write {path}: it is a folder")
        taken.add(path.resolve())


def source_of(*files: Path | None) -> str:
    return " and ".join(path.name for path in files if path) or "the database"


def write_page(path: Path, page: str) -> None:
    from app.files.write import replacing

    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
