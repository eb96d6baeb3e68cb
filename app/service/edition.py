"""What a user's derived state rests on: a model, the shared policies, and this release's code."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from app.model.kernels.sources import source_digest
from app.model.model import Model
from app.schedule.policies.rules import SharedPolicies

STATE_FORMAT = crc32(
    source_digest(Path(__file__).with_name("ingest") / "upgrade.py")
    + files("app.model").joinpath("defaults.json").read_bytes()  # older models are filled from it
)
"""A fingerprint of all the code that derives state, so that nobody has to remember to raise it."""


class Edition(NamedTuple):
    """It never changes, so it is safe to cache."""

    number: int
    version: int
    model: Model
    policies: SharedPolicies
    received_until_us: int  # the model was fitted to the events received by then
