"""What a check reports."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

STANDARD_ERRORS = 3
"""A warning needs a difference this sure, since one audit makes dozens of comparisons."""


class Status(StrEnum):
    FINE = "fine"
    WARNING = "warning"
    UNKNOWN = "cannot tell"


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Plot(NamedTuple):
    caption: str
    draw: Callable[[], bytes]


class Finding(NamedTuple):
    """The answer to one question. `figures` are the numbers behind the verdict, for programs."""

    name: str
    is_faulty: bool | None  # None if there is no telling
    verdict: str
    remedy: str
    figures: Mapping[str, object] = {}
    plot: Plot | None = None
    table: Table | None = None
    advice_if_fine: str = "Nothing to do."

    @property
    def status(self) -> Status:
        return {True: Status.WARNING, False: Status.FINE, None: Status.UNKNOWN}[self.is_faulty]

    @property
    def advice(self) -> str:
        return self.advice_if_fine if self.status is Status.FINE else self.remedy


class Check(NamedTuple):
    question: str
    findings: Sequence[Finding]

    @property
    def status(self) -> Status:
        found = {finding.status for finding in self.findings}
        return next(s for s in (Status.WARNING, Status.FINE, Status.UNKNOWN) if s in found)


def cannot_tell(name: str, why: str, remedy: str = "Audit again with more data.") -> Finding:
    return Finding(name, None, why, remedy)


def is_clear(difference: float, standard_error: float | None, least: float) -> bool:
    """Whether a difference is both large enough to matter and too large for chance."""
    return standard_error is not None and difference > max(least, STANDARD_ERRORS * standard_error)
