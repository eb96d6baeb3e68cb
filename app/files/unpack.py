"""Getting at the file inside a gzip or zip, within a size limit."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import zstandard

from app.files.options import Reading

MAX_UNPACKED_BYTES = 4 * 2**30
# A workbook is loaded whole, so its limit is lower.
MAX_WORKBOOK_BYTES = 512 * 2**20

ZIP_SIGNATURE = b"PK\x03\x04"
RIIID_FILES = ("train.csv", "questions.csv", "lectures.csv")
ANKI_MEDIA_LIST, ANKI_VERSION_FILE = "media", "meta"

_GZIP_SIGNATURE = b"\x1f\x8b"
# Newest first: beside a newer collection, Anki packs a stub that asks old versions to upgrade.
_ANKI_COLLECTIONS = ("collection.anki21b", "collection.anki21", "collection.anki2")
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, zstandard.ZstdError)


def opening_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


@contextmanager
def unpacked(path: Path, reading: Reading) -> Iterator[Path]:
    """A plain file that can be read more than once."""
    with TemporaryDirectory(prefix="recall-") as name:
        folder = Path(name)
        try:
            if path.is_dir():
                if not (path / RIIID_FILES[0]).is_file():
                    raise reading.refusal("is a folder; name the log in it")
                path = path / RIIID_FILES[0]
            elif not path.is_file():  # a pipe
                path = _copy(path.open("rb"), folder / "piped", reading)
            if opening_bytes(path).startswith(_GZIP_SIGNATURE):
                path = _copy(gzip.open(path), folder / "gunzipped", reading)  # noqa: SIM115
            if opening_bytes(path).startswith(ZIP_SIGNATURE):
                path = _from_zip(path, folder, reading)
        except _DAMAGE as error:
            raise reading.refusal(f"is damaged or cut short ({error})") from None
        yield path


def _copy(source: Any, target: Path, reading: Reading, stated_size: int = 0) -> Path:
    with source, target.open("wb") as file:
        while block := source.read(2**20):
            if max(stated_size, file.tell() + len(block)) > MAX_UNPACKED_BYTES:
                most = f"{MAX_UNPACKED_BYTES // 2**20:,} MiB"
                raise reading.refusal(f"unpacks to over {most}; split it, or unpack it first")
            file.write(block)
    return target


def _from_zip(path: Path, folder: Path, reading: Reading) -> Path:
    with zipfile.ZipFile(path) as archive:
        # A folder's name ends in a slash, and a hidden file's begins with a dot.
        files = [f for f in archive.infolist() if re.search(r"(^|/)[^./][^/]*$", f.filename)]
        # Members are only ever written under names of our own.
        by_name = {PurePosixPath(info.filename).name: info for info in files}

        def extract(info: zipfile.ZipInfo, name: str) -> Path:
            try:
                source: Any = archive.open(info)
            except (RuntimeError, NotImplementedError):
                raise reading.refusal("is encrypted or packed in a rare way; unpack it") from None
            if name.endswith("anki21b"):
                source = zstandard.ZstdDecompressor().stream_reader(source)
            return _copy(source, folder / name, reading, info.file_size)

        if _is_workbook(archive, reading):
            return path
        for name in _ANKI_COLLECTIONS:
            if name in by_name:
                # The reader looks for these beside the collection, to tell which Anki packed it.
                for marker in by_name.keys() & {ANKI_MEDIA_LIST, ANKI_VERSION_FILE}:
                    (folder / marker).touch()
                return extract(by_name[name], name)
        if by_name.keys() >= set(RIIID_FILES):
            train, *_ = [extract(by_name[name], name) for name in RIIID_FILES]
            return train
        if len(files) != 1:
            advice = "save it as xlsx" if "mimetype" in by_name else "unpack it and name the log"
            raise reading.refusal(f"holds {len(files)} files; {advice}")
        member = extract(files[0], "unzipped")
    if opening_bytes(member).startswith(ZIP_SIGNATURE):
        with zipfile.ZipFile(member) as inner:
            if not _is_workbook(inner, reading):
                raise reading.refusal("holds another archive; unpack it first")
    return member


def _is_workbook(archive: zipfile.ZipFile, reading: Reading) -> bool:
    if "xl/workbook.xml" not in archive.namelist():
        return False
    if sum(info.file_size for info in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise reading.refusal(f"unpacks to over {MAX_WORKBOOK_BYTES // 2**20} MiB; save it as CSV")
    return True
