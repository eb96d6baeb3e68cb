"""Fingerprints of source code, for caches that hold what the code computes."""

import re
from functools import cache
from hashlib import blake2b
from pathlib import Path

from numba.core import caching

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from app\.([\w.]+) import (\w[\w, ]*)?", re.MULTILINE)


@cache
def source_digest(file: Path) -> bytes:
    """Of a module, and of every module of this package that it imports, however indirectly."""
    found, waiting = {file}, [file]
    while waiting:
        more = _imports(waiting.pop()) - found
        found |= more
        waiting += more
    return blake2b(b"\0".join(map(Path.read_bytes, sorted(found))), digest_size=16).digest()


@cache
def _imports(file: Path) -> frozenset[Path]:
    paths = []
    for module, names in _IMPORT.findall(file.read_bytes()):
        path = _PACKAGE.joinpath(*module.decode().split("."))
        paths += [path, *(path / name for name in re.findall(r"\w+", names.decode()))]
    return frozenset(filter(Path.is_file, (path.with_suffix(".py") for path in paths)))


class _WatchesImports:
    """numba would watch only a kernel's own file, and not the functions that it calls."""

    def __init__(self, function: object, file: str) -> None:
        super().__init__(function, file)  # type: ignore[call-arg]
        self._file = Path(file)

    def get_source_stamp(self) -> bytes:
        return source_digest(self._file)

    def get_disambiguator(self) -> str:
        """In the cache's file names, since numba cannot even open one that names a lost type."""
        return f"{super().get_disambiguator()}-{self.get_source_stamp().hex()[:8]}"  # type: ignore[misc]


class InChosenFolder(_WatchesImports, caching.UserProvidedCacheLocator):
    pass


class BesideSource(_WatchesImports, caching.InTreeCacheLocator):
    pass


class InUserFolder(_WatchesImports, caching.UserWideCacheLocator):
    pass


CACHE_LOCATORS = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (InChosenFolder, BesideSource, InUserFolder)
)
"""numba's usual three places, in its order."""
