"""Putting users in arms."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from app.events.times import now_us
from app.experiments.draws import draw_arm
from app.store.engine.database import lock_new_users
from app.store.users import accounts, experiments
from app.store.users.accounts import User
from app.store.users.experiments import Experiment, Member

_SELECT_THE_MODE = {"mode", "target_recall", "minute_price_days"}


def contested(one: Experiment, other: Experiment) -> set[str]:
    """The settings that both vary. Only one could govern a user, so nobody is in both."""

    def varied(experiment: Experiment) -> set[str]:
        names = {name for arm in experiment.arms.values() for name in arm["policy"] or ()}
        return {"mode" if name in _SELECT_THE_MODE else name for name in names}

    return varied(one) & varied(other)


def _joining(
    running: Sequence[Experiment], user: str, held: set[str], cohorts: Collection[str]
) -> list[Member]:
    """The memberships that a user lacks, beside those `held`."""
    new = []
    for each in running:
        if each.name in held or not (each.cohort is None or each.cohort in cohorts):
            continue
        if not any(other.name in held and contested(each, other) for other in running):
            shares = {name: arm["share"] for name, arm in each.arms.items()}
            new.append(Member(user, each.name, *draw_arm(each.seed, user, shares), now_us()))
            held = {*held, each.name}
    return new


def _running(connection: Connection) -> list[Experiment]:
    """None starts or ends until this write is over."""
    lock_new_users(connection, alone=False)
    return list(experiments.all_experiments(connection).values())


def create_users(connection: Connection, names: Collection[str]) -> None:
    """Make those who do not exist, each in an arm of every experiment that has no cohort."""
    running = _running(connection)
    accounts.create_users(connection, names)
    experiments.add_members(connection, [m for n in names for m in _joining(running, n, set(), ())])


def join_experiments(connection: Connection, names: Collection[str]) -> None:
    """Bring these users into the experiments that they belong in."""
    if not (running := _running(connection)):
        return

    def lacking(users: Sequence[User]) -> list[Member]:
        held = defaultdict[str, set[str]](set)
        for member in experiments.memberships(connection, (user.name for user in users)):
            held[member.user_name].add(member.experiment)
        cohorts = {user.name: user.profile.get("cohorts", ()) for user in users}
        return [m for name in cohorts for m in _joining(running, name, held[name], cohorts[name])]

    # Only those who join are locked, and so have to wait.
    joining = {member.user_name for member in lacking(accounts.find_users(connection, names))}
    new = lacking(accounts.lock_users(connection, joining))
    experiments.add_members(connection, new)
    accounts.note_changes(connection, {each.user_name: accounts.NO_EVENT for each in new})


def carry_arms(connection: Connection, source: str, target: User) -> None:
    """Before one user's events join another's. A target with none takes the source's arms.

    Otherwise the target keeps theirs. Neither rule looks at the arms, so they stay random.
    """
    if target.event_count == 0 and (carried := experiments.memberships(connection, [source])):
        stored = experiments.all_experiments(connection)
        replaced = [
            name
            for name, each in stored.items()
            for member in carried
            if name == member.experiment or contested(each, stored[member.experiment])
        ]
        experiments.remove_memberships(connection, target.name, replaced)
        moved = [each._replace(user_name=target.name) for each in carried]
        experiments.add_members(connection, moved)
