"""What all users' answers rest on: the active model, the shared policies and the experiments."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zlib import crc32

import app
from app.model.kernels.sources import source_digest
from app.model.model import Model
from app.schedule.policies.rules import SharedPolicies
from app.store.catalog.tags import TagSettings
from app.store.users.experiments import Experiment

_PACKAGE = Path(app.__file__).parent
_MATHS = ("schedule/memories/apply.py", "schedule/queue/queue.py")  # with all that they import
_FORMATS = (
    "model/defaults.json",
    "service/planning/due_hints.py",
    *(f"service/state/{n}.py" for n in ("columns", "courses", "days", "learner", "snapshot")),
)
CODE_KEY = crc32(
    b"".join(source_digest(_PACKAGE / name) for name in _MATHS)
    + b"".join((_PACKAGE / name).read_bytes() for name in _FORMATS)
)
"""A fingerprint of the code that derives state, so that nobody has to remember to raise it."""


@dataclass(frozen=True)
class Configuration:
    """Any change makes one with the next number, so it is safe to cache."""

    number: int
    version: int
    model: Model
    policies: SharedPolicies
    received_until_us: int  # the model was fitted to the events received by then
    experiments: Mapping[str, Experiment]
    tags: Mapping[str, TagSettings]

    @cached_property
    def state_key(self) -> int:
        """All that a learner's state depends on, but for their events and their due times."""
        return self.version << 32 | crc32(
            "\0".join(sorted(self.policies.skills)).encode(), CODE_KEY
        )

    @property
    def warm_key(self) -> int:
        """All that is shared, but for items."""
        return self.number << 32 | CODE_KEY
