"""What a schedule aims at, and its limits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class Policy:
    quiz_type: str
    target_recall: float = 0.9
    min_interval_days: float = 10 / (24 * 60)
    max_interval_days: float = 3650.0
    growth_limit: float = 5.0

    def overridden(self, settings: Mapping[str, Any]) -> Self:
        """With a more specific layer on top. A limit set there pushes the other one aside."""
        if not settings:
            return self
        policy = replace(self, **settings)
        if policy.min_interval_days <= policy.max_interval_days:
            return policy
        if "max_interval_days" in settings:
            return replace(policy, min_interval_days=policy.max_interval_days)
        return replace(policy, max_interval_days=policy.min_interval_days)
