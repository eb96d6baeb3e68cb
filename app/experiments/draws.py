"""An experiment's random draws. Each is a hash, so asking again gives the same answer."""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray


def _hashed(*parts: object) -> int:
    return int.from_bytes(blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest())


def draw_arm(seed: int, user: str, shares: Mapping[str, float]) -> tuple[str, float]:
    """The user's arm, and the chance that they had of it."""
    total = sum(shares.values())
    point = _hashed(seed, user) / 2**64 * total
    for arm in sorted(shares):
        if (point := point - shares[arm]) < 0:
            break
    return arm, shares[arm] / total


def sampling_key(seed: int, user: str) -> int:
    """Sorting by this shuffles users, with no regard to their arms."""
    return _hashed("sample", seed, user)


def shuffle_keys(user: str, day_start_us: int, item_ids: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Sorting by these shuffles the items. Adding an item leaves the others in their order."""
    # SplitMix64 (Steele, Lea and Flood, 2014), with the item's id as the step number.
    keys = item_ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    keys += np.uint64(_hashed(user, day_start_us))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    keys ^= keys >> np.uint64(31)
    return keys
