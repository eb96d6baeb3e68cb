"""Putting users in arms. A user's row holds a copy of their arms, so serving them reads no more."""

from collections import defaultdict
from collections.abc import Collection, Sequence, Set

from sqlalchemy import Connection

from app.events.times import now_us
from app.experiments.draws import draw_arm
from app.service.edition import STATE_FORMAT
from app.store import experiments, users
from app.store.experiments import Experiment, Member
from app.store.users import Arms, User

_SELECT_THE_MODE = {"mode", "target_recall", "minute_price_days"}


def arm_names(user: User) -> dict[str, str]:
    return {experiment: own["arm"] for experiment, own in (user.arms or {}).items()}


def contested(one: Experiment, other: Experiment) -> set[str]:
    """The settings that both vary. Only one could govern a user, so nobody is in both."""

    def varied(experiment: Experiment) -> set[str]:
        names = {name for arm in experiment.arms.values() for name in arm["policy"] or ()}
        return {"mode" if name in _SELECT_THE_MODE else name for name in names}

    return varied(one) & varied(other)


def _assigned(
    running: Sequence[Experiment], user: str, held: Sequence[Member], cohorts: Set[tuple[str, str]]
) -> tuple[Arms | None, list[Member]]:
    """All of the user's arms, and the memberships among them that are new."""
    arm_in, new = {member.experiment: member.arm for member in held}, []
    for each in running:
        if each.name in arm_in or not (each.cohort is None or (user, each.cohort) in cohorts):
            continue
        if not any(other.name in arm_in and contested(each, other) for other in running):
            shares = {name: arm["share"] for name, arm in each.arms.items()}
            new.append(Member(user, each.name, *draw_arm(each.seed, user, shares), now_us()))
            arm_in[each.name] = new[-1].arm
    arms = {
        each.name: {
            "arm": arm_in[each.name],
            "policy": each.arms[arm_in[each.name]]["policy"] or {},
            "probes_per_day": each.probes_per_day,
        }
        for each in running
        if each.name in arm_in
    }
    return arms or None, new


def create_users(connection: Connection, names: Collection[str]) -> None:
    """Make those who do not exist, each in an arm of every experiment that has no cohort."""
    edition, stored = experiments.edition_and_experiments(connection)
    running = [each for each in stored if not each.ending]
    assigned = {name: _assigned(running, name, [], set()) for name in names}
    arms = {name: own for name, (own, _) in assigned.items()}
    users.create_users(connection, arms, users.Current(edition, STATE_FORMAT))
    experiments.add_members(connection, [each for _, new in assigned.values() for each in new])


def follow_experiments(connection: Connection, names: Collection[str]) -> None:
    """Bring these users into the experiments that they belong in, and out of those that end.

    Call it last in a transaction: it marks the state of those whose policy moves as out of date.
    """
    if not (stored := experiments.all_experiments(connection).values()):
        return
    running = [each for each in stored if not each.ending]
    locked, held = users.lock_users(connection, names), defaultdict(list)
    for member in experiments.memberships(connection, names):
        held[member.user_name].append(member)
    cohorts, changed, joining = experiments.in_cohorts(connection, names), [], []
    for user in locked:
        arms, new = _assigned(running, user.name, held[user.name], cohorts)
        joining += new
        if arms != user.arms:
            after = user._replace(arms=arms, generation=users.new_generation())
            moves = user.last_event_us is not None and after.arm_policy != user.arm_policy
            changed.append(after._replace(state_format=0) if moves else after)
    experiments.add_members(connection, joining)
    users.save_arms(connection, changed)


def carry_arms(connection: Connection, source: str, target: str) -> None:
    """Before one user's events join another's. A target with none takes the source's arms.

    Otherwise the target keeps theirs. Neither rule looks at the arms, so they stay random.
    """
    [user] = users.find_users(connection, [target])
    if user.event_count == 0 and (carried := experiments.memberships(connection, [source])):
        stored = experiments.all_experiments(connection)
        replaced = [
            name
            for name, each in stored.items()
            for member in carried
            if name == member.experiment or contested(each, stored[member.experiment])
        ]
        experiments.remove_memberships(connection, target, replaced)
        experiments.add_members(connection, [each._replace(user_name=target) for each in carried])
