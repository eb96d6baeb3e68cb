"""Keys in use are checked ahead of need, which must not keep a revoked one alive."""

from types import SimpleNamespace

import pytest

from app.scopes import Scope
from app.service.admin import auth


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr(auth, "time", clock)
    return clock


def renew(service, checker):
    with service.database.read() as connection:
        checker.renew(connection)


def test_a_key_is_renewed_only_while_it_is_in_use_and_live(service, clock):
    key, secret = auth.create_key(service, "app", Scope.APP)
    checker = auth.KeyChecker(service)
    [caller] = checker.looked_up([secret])
    assert checker.remembered(secret) == caller

    for idle_seconds, expected in ((30, caller), (600, None), (30, caller)):
        clock.seconds += idle_seconds
        renew(service, checker)
        assert checker.remembered(secret) == expected

    auth.revoke_key(service, key.id)
    for _ in range(2):
        clock.seconds += 0.5
        renew(service, checker)
    assert checker.remembered(secret) is None
    assert checker.looked_up([secret]) == [None]
