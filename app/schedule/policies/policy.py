"""What a schedule aims at, and its limits. The API takes its fields and bounds from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from app.model.kernels.compiled import Floats
from app.schedule.policies.days_off import Days, DaysOff

Mode = Literal["target", "efficient"]
Overrides = Mapping[str, Any]
"""One layer's own fields of a policy."""

_DIALS: dict[str, Mode] = {"target_recall": "target", "minute_price_days": "efficient"}
_LAST_DIAL = "last_dial"  # kept in a layer that holds both
_DAYS = {"ge": 1 / 86_400, "le": 36_500}
_SECONDS = {"ge": 0.1, "le": 3600}


class Costs(NamedTuple):
    """How long an answer takes."""

    pass_seconds: float
    miss_seconds: float

    def expected_seconds(self, recall: Floats) -> Floats:
        """Every review ends in a pass: at once, or after a miss and a retry."""
        return self.pass_seconds + (1 - recall) * self.miss_seconds


def _setting(default: Any, description: str | None = None, **bounds: float) -> Any:
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class Policy:
    quiz_type: str = field(metadata={"description": "What due times and strength aim at."})
    mode: Mode = field(
        default="target", metadata={"description": "Setting one mode's dial alone selects it too."}
    )
    target_recall: float = _setting(0.9, gt=0, lt=1)
    minute_price_days: float = _setting(
        100.0,
        "The efficient mode's dial: the days of recall that a minute of study must buy."
        " Higher means less study.",
        ge=0.01,
        le=10_000,
    )
    deadline: int | None = _setting(None, "Until then, aim at recall on that date.")
    min_interval_days: float = _setting(10 / (24 * 60), None, **_DAYS)
    max_interval_days: float = _setting(3650.0, None, **_DAYS)
    growth_limit: float | None = _setting(
        None,
        "An interval is at most this many times the longest gap passed since the last miss, or"
        " this many days if that is more. Default: 5, and more for Easy, for a user whose long"
        " gaps go as expected, or for short gaps in the efficient mode.",
        ge=1,
        le=1e6,
    )
    spread: float = _setting(
        0.1,
        "The most that an interval moves, as a share, to part items studied together.",
        ge=0,
        le=0.5,
    )
    max_rest_days: float = _setting(
        30.0, "The longest that a leech is set aside. With 0 it never is.", ge=0, le=36_500
    )
    pass_seconds: float = _setting(8.0, None, **_SECONDS)
    miss_seconds: float = _setting(16.0, None, **_SECONDS)
    daily_minutes: float | None = _setting(None, "The queue's budget for a day.", gt=0, le=1440)
    new_per_day: int = _setting(20, "The queue's cap on new items.", ge=0, le=1000)
    days_off: tuple[str, ...] = _setting(
        (), "Nothing falls due on these: weekdays, dates, and ranges such as 2030-12-24/2031-01-01."
    )
    days: Days | None = field(
        default=None, repr=False
    )  # no setting, but the learner's own, where there are days off

    @property
    def off(self) -> DaysOff | None:
        return DaysOff(self.days_off, self.days) if self.days_off and self.days else None

    @property
    def costs(self) -> Costs:
        return Costs(self.pass_seconds, self.miss_seconds)

    def deadline_after(self, time_us: int) -> int | None:
        return self.deadline if self.deadline is not None and self.deadline > time_us else None

    def overridden(self, settings: Overrides) -> Self:
        """With a more specific layer on top. A limit set there pushes the other one aside."""
        if not settings:
            return self
        settings = {**settings, "days_off": tuple(settings.get("days_off", self.days_off))}
        policy = replace(self, **own_fields({**settings, "mode": _mode(settings) or self.mode}))
        if policy.min_interval_days <= policy.max_interval_days:
            return policy
        if "max_interval_days" in settings:
            return replace(policy, min_interval_days=policy.max_interval_days)
        return replace(policy, max_interval_days=policy.min_interval_days)


def own_fields(settings: Overrides) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != _LAST_DIAL}


def merged(settings: Overrides, changes: Overrides) -> dict[str, Any]:
    """Settings with changes made. A change to None goes back to the default."""
    return {name: value for name, value in {**settings, **changes}.items() if value is not None}


def merged_policy(settings: Overrides, changes: Overrides) -> dict[str, Any]:
    """The dial that was set last selects the mode, for as long as it stays set."""
    after, turned = merged(settings, changes), _DIALS.keys() & merged({}, changes)
    if len(turned) == 1 and "mode" not in changes:
        after[_LAST_DIAL] = dial = turned.pop()
        if after.get("mode") != _DIALS[dial]:
            after.pop("mode", None)
    return after if _DIALS.keys() <= after.keys() else own_fields(after)


def _mode(settings: Overrides) -> Mode | None:
    dials = _DIALS.keys() & settings
    dial = dials.pop() if len(dials) == 1 else settings.get(_LAST_DIAL, "")
    return settings.get("mode") or _DIALS.get(dial)
