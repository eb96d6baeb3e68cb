"""An edition: the model and the shared policies that a user is served by."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.model.model import Model
from app.schedule.policy import Policy, Rows, Rules, Settings
from app.store.users import User


@dataclass(frozen=True)
class Edition:
    """It never changes, so it is safe to cache."""

    number: int
    version: int
    model: Model
    policy: Policy
    tag_policies: Mapping[str, Settings]

    @cached_property
    def tags_with_policy(self) -> frozenset[str]:
        return frozenset(tag for tag, settings in self.tag_policies.items() if settings)

    def policy_of_tag(self, tag: str | None) -> Policy:
        return self.policy.overridden(self.tag_policies.get(tag or "", {}))

    def policy_of(self, user: User, tag: str | None = None) -> Policy:
        """A user's settings beat a tag's, which beat the service's."""
        return (self.policy_of_tag(tag) if tag else self.policy).overridden(user.policy)

    def rules_for(self, memories: Sequence[tuple[User, Sequence[str]]]) -> Rules:
        """For a table of memories, given as each one's owner and tags."""
        if not self.tags_with_policy and not any(user.policy for user, _ in memories):
            return Rules.single(self.policy, len(memories))
        rows: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        owners, count = {}, 0
        for row, (user, tags) in enumerate(memories):
            owners[user.name], count = user, row + 1
            for tag in self.tags_with_policy.intersection(tags) or [None]:
                rows[user.name, tag].append(row)
        parts = [(self.policy_of(owners[name], tag), own) for (name, tag), own in rows.items()]
        return Rules.of_rows(parts, count)

    def rules_of(self, user: User, tagged: Mapping[str, Rows], count: int) -> Rules:
        """For a table of one user's memories, given the rows of each tag that has a policy."""
        plain = np.ones(count, bool)
        for rows in tagged.values():
            plain[rows] = False
        parts = [(self.policy_of(user, tag), rows) for tag, rows in tagged.items()]
        return Rules.of_rows([(self.policy_of(user), np.flatnonzero(plain)), *parts], count)
