"""How much one process takes on. Past a limit, the answer is a quick 429 or 503."""

import time
from collections.abc import Hashable

from cachetools import LRUCache

from app.service.admin.auth import Caller
from app.settings import Settings

_USER_PARTS, _FEWEST_USER_REQUESTS = 4, 16
_BURST_SECONDS = 2
_CALLERS_REMEMBERED = 100_000
_MAX_BYTES_IN_PROGRESS = 64 * 2**20


class RateLimit:
    """A token bucket for each key, for each teacher's token, and for each user who holds tokens."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._full_at = LRUCache[Hashable, float](_CALLERS_REMEMBERED)

    def per_second(self, caller: Caller) -> int:
        return self._settings.token_rate if caller.token_digest else self._settings.key_rate

    def allows(self, caller: Caller) -> bool:
        now, bucket = time.monotonic(), (caller.key_id, caller.user or caller.token_digest)
        full_at = max(self._full_at.get(bucket, now), now) + 1 / self.per_second(caller)
        if full_at > now + _BURST_SECONDS:
            return False
        self._full_at[bucket] = full_at
        return True


class Load:
    """Requests in progress and the size of their bodies, which bound every queue behind them."""

    def __init__(self, most_requests: int, most_bytes: int = _MAX_BYTES_IN_PROGRESS) -> None:
        self.most_requests, self._most_bytes = most_requests, most_bytes
        self.requests = self._bytes = 0

    def one_users_part(self) -> "Load":
        requests = max(self.most_requests // _USER_PARTS, _FEWEST_USER_REQUESTS)
        return Load(requests, self._most_bytes // _USER_PARTS)

    def take(self, size: int) -> bool:
        # Large bodies must not crowd out the small requests that most callers send.
        no_room = size > 2**16 and self._bytes + size > self._most_bytes
        if self.requests >= self.most_requests or no_room:
            return False
        self.requests, self._bytes = self.requests + 1, self._bytes + size
        return True

    def release(self, size: int) -> None:
        self.requests, self._bytes = self.requests - 1, self._bytes - size
