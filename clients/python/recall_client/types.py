"""The shapes of requests and answers.

Written by `make client` from the OpenAPI document. Do not edit.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict


class Fault(TypedDict):
    field: str
    cause: str


class EventBody(TypedDict):
    user: str | int
    item: str | int
    id: NotRequired[str | int | None]
    """Unique for the user. It makes a retry harmless."""
    timestamp: NotRequired[datetime | str | None]
    """Default: now."""
    quiz_type: NotRequired[str | int | None]
    """Default: `recall`. `study` has no test."""
    result: NotRequired[float | None]
    """1 is right; 0.5 is partly right."""
    grade: NotRequired[Literal["again", "hard", "good", "easy", 1, 2, 3, 4] | None]
    """Gives `result` if that is absent."""
    duration_ms: NotRequired[float | None]
    """Time taken to answer."""
    choices: NotRequired[int | None]
    """Options to guess among."""
    feedback: NotRequired[bool | None]
    """Was the answer shown? Default: true."""
    tags: NotRequired[Sequence[str | int] | None]
    """Set on the item's first use."""
    action: NotRequired[Literal["suspend", "resume", "reset", "reschedule"] | None]
    """Instead of an answer."""
    due_at: NotRequired[datetime | str | None]
    """With the action `reschedule`."""
    probe: NotRequired[bool | None]
    """Was it asked as an experiment's probe?"""
    placement: NotRequired[bool | None]
    """It only shows what the user knows, and starts no retries or reviews."""


class QueuedItem(TypedDict):
    item: str | None
    """Null only for a skill that has no questions."""
    label: str | None
    skill: str | None
    """If the item is a question, the skill that it is for."""
    recall: float
    due_at: str | None
    kind: Literal["retry", "review", "new", "ahead", "probe"]
    quiz_type: str
    """The hardest that is likely to be passed; `study` if new."""
    seconds: float
    """Expected, a retry included."""
    leech: bool
    """It keeps being missed, so another kind of help may do more."""


class Queue(TypedDict):
    at: str
    items: list[QueuedItem]
    """Best first."""
    due_count: int
    """All that are due, listed or not."""
    backlog_days: int
    """The days of study that those should take this user."""
    minutes_left_today: float | None
    """Of the policy's `daily_minutes`."""
    empty_reason: (
        Literal[
            "no_items",
            "nothing_due",
            "day_off",
            "budget_spent",
            "siblings_wait",
            "new_limit",
            "locked",
        ]
        | None
    )
    """Why there are no items, if so."""
    next_at: str | None
    """If there are none, when the next one comes."""
    blocked_by: list[str]
    """Tags to master before a course can go on."""
    model_version: int


class Recorded(TypedDict):
    id: str
    due_at: str | None
    expected_recall: float | None
    reason: str
    strength_days: float
    model_version: int
    undone: bool
    skill: str | None
    """If the item is a question on one, the rest tell of it."""
    queue: Queue | None
    """Only with `next`."""


class StoredEvent(TypedDict):
    """An undo that came before its event has only a user, an id and `undone`."""

    user: str
    id: str
    item: str | None
    timestamp: str | None
    quiz_type: str | None
    result: float | None
    grade: int | None
    duration_ms: int | None
    choices: int | None
    feedback: bool | None
    action: str | None
    due_at: str | None
    probe: bool | None
    placement: bool | None
    undone: bool
    tags: list[str]


class History(TypedDict):
    events: list[StoredEvent]
    next_cursor: str | None


class Undone(TypedDict):
    id: str
    undone: bool


class BatchBody(TypedDict):
    events: Sequence[Mapping[str, Any]]


class EventStatus(TypedDict):
    id: str | None
    status: Literal["created", "duplicate", "conflict", "invalid"]
    errors: list[Fault]


class TouchedMemory(TypedDict):
    user: str
    item: str
    due_at: str | None


class BatchRecorded(TypedDict):
    created: int
    duplicates: int
    rejected: int
    results: list[EventStatus]
    """One for each event, in order."""
    memories: list[TouchedMemory]


class Explanation(TypedDict):
    """recall = guessing_floor + (1 - guessing_floor) * sigmoid(the sum of the other parts)"""

    memory: float
    time: float
    learner: float
    item: float
    quiz_type: float
    guessing_floor: float


class Prediction(TypedDict):
    item: str | None
    """Null if a tag was asked about."""
    at: str
    quiz_type: str
    recall: float
    strength_days: float
    """From the last event until recall falls to 90%."""
    half_life_days: float
    """From the last event until recall falls to 50%."""
    seen: bool
    model_version: int
    explanation: Explanation | None
    """Only with `explain`."""
    tag: str | None
    """Only if it was asked about."""


class AskedItem(TypedDict):
    at: NotRequired[datetime | str | None]
    """Default: now."""
    quiz_type: NotRequired[str | int | None]
    """Default: the policy's."""
    choices: NotRequired[int | None]
    """Options to guess among."""
    item: str | int


class RecallBatch(TypedDict):
    """An entry of `items` is a name, or an object whose own settings beat the batch's."""

    at: NotRequired[datetime | str | None]
    """Default: now."""
    quiz_type: NotRequired[str | int | None]
    """Default: the policy's."""
    choices: NotRequired[int | None]
    """Options to guess among."""
    user: str | int
    items: Sequence[str | int | AskedItem]
    times: NotRequired[Sequence[datetime | str] | None]
    """Ask about every item at each."""
    explain: NotRequired[bool]


class Predictions(TypedDict):
    predictions: list[Prediction]
    """In the order of `items`, and then of `times`."""


class NextReview(TypedDict):
    due_at: str | None
    """Null if it is new, suspended or a question on a skill."""
    expected_recall: float | None
    reason: str
    """The last rule that moved it: target, efficient, out_of_reach, growth_limit, spread,
    deadline, retry, min_interval, max_interval, rescheduled, suspended, new, resting,
    days_off, skill.
    """
    quiz_type: str
    model_version: int


class PossibleAnswer(TypedDict):
    grade: str
    result: float
    due_at: str | None
    expected_recall: float | None
    reason: str
    strength_days: float


class Preview(TypedDict):
    at: str
    answers: list[PossibleAnswer]
    model_version: int
    skill: str | None
    """If the item is a question on one, the answers tell of it."""


class Point(TypedDict):
    at: str
    recall: float


class CurveEvent(TypedDict):
    at: str
    result: float | None
    quiz_type: str
    action: str | None
    recall: float
    """Just before it."""


class Curve(TypedDict):
    points: list[Point]
    events: list[CurveEvent]
    """Reviews, study and resets; the latest 1,000, or 300 on a tag."""
    due_at: str | None
    quiz_type: str
    model_version: int


class Estimate(TypedDict):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float


class Placement(TypedDict):
    at: str
    item: str | None
    """To ask next. Null once all have been answered."""
    label: str | None
    quiz_type: str
    score: Estimate
    """The share of all the items that they would get right."""
    done: bool
    """Whether another answer would add little."""
    model_version: int


class Probe(TypedDict):
    item: str | None
    """Ask it next, and post the answer with `probe: true`."""
    label: str | None
    skill: str | None
    """If the item is a question, the skill that it tests."""
    left_today: int
    """This one included."""
    empty_reason: Literal["no_experiment", "used_up", "no_items"] | None


class PlannedItem(TypedDict):
    item: str | None
    """Null for a skill that has no questions."""
    label: str | None
    kind: Literal["new", "review"]
    skill: str | None


class Day(TypedDict):
    date: str
    starts_at: str
    reviews: int
    new_items: int
    minutes: float
    items: list[PlannedItem] | None
    """Only with `items`. Best first."""


class Forecast(TypedDict):
    days: list[Day]
    """From today, which takes in what is overdue."""
    overdue: int
    timezone: str
    rollover_hour: int
    model_version: int


class Memory(TypedDict):
    item: str
    label: str | None
    retired: bool
    in_study: bool
    """Seen, and neither retired nor in a course that was left."""
    recall: float
    """Now, or at `at`."""
    due_at: str | None
    expected_recall: float | None
    """At `due_at`."""
    reason: str
    strength_days: float
    half_life_days: float
    last_event_at: str | None
    reviews: int
    misses: int
    leech: bool
    """It keeps being missed, so another kind of help may do more."""
    model_version: int


class Memories(TypedDict):
    memories: list[Memory]
    next_cursor: str | None
    total: int
    """On all pages."""


class TagMastery(TypedDict):
    value: float
    low: float
    high: float
    mastered: bool
    """85% or more, with the interval above 65%; for cards, also 80% a day later."""


class Skill(TypedDict):
    tag: str
    label: str | None
    status: Literal["learnt", "learning", "skipped", "locked", "new"]
    """`skipped` is by a placement test."""
    mastery: TagMastery
    """The chance of answering a fresh question."""
    due_at: str | None


class Skills(TypedDict):
    skills: list[Skill]
    """In course order, and then others that were begun."""
    locked: dict[str, list[str]]
    """Lessons too, each with all that it requires."""


class ActiveDay(TypedDict):
    date: str
    reviews: int
    studies: int
    """Study events, which have no test."""
    minutes: float
    """As the queue counts them against `daily_minutes`."""
    pass_rate: float | None
    """The mean result; null with no reviews."""


class Activity(TypedDict):
    days: list[ActiveDay]
    """Oldest first, and today last."""
    streak: int
    """Days running with a review or study. Days off do not break it."""
    longest_streak: int
    timezone: str
    rollover_hour: int


class WeakItem(TypedDict):
    item: str | None
    """Null for a skill, which stands for a fresh question."""
    skill: str | None
    label: str | None
    recall: float
    seen: bool
    """In a cohort, by anyone."""


class UserScore(TypedDict):
    user: str
    without_study: Estimate
    with_plan: Estimate | None
    seen_count: int
    """With none, the score is only what is assumed of anyone."""


class Readiness(TypedDict):
    """A score is the share of right answers. A cohort's figures are means over its users."""

    at: str
    item_count: int
    unseen_count: float
    without_study: Estimate
    with_plan: Estimate | None
    """If the queue is cleared once a day until then."""
    plan_minutes: float | None
    weakest: list[WeakItem]
    """With no more study."""
    users: list[UserScore]


class DueUser(TypedDict):
    user: str
    count: int
    """The reviews that their queue offers."""
    new_count: int
    """The new items that it offers for a deadline; with `risk`, all."""
    due_count: int
    """All that are due, whether or not the day has room."""
    timezone: str
    rollover_hour: int
    last_event_at: str | None


class DueUsers(TypedDict):
    users: list[DueUser]
    next_cursor: str | None
    """Go on until it is null: a page may be short."""


class PolicyView(TypedDict):
    """Every setting, as it applies."""

    quiz_type: str
    mode: Literal["target", "efficient"]
    target_recall: float
    minute_price_days: float
    deadline: str | None
    min_interval_days: float
    max_interval_days: float
    growth_limit: float | None
    spread: float
    max_rest_days: float
    pass_seconds: float
    miss_seconds: float
    daily_minutes: float | None
    new_per_day: int
    days_off: list[str]


class PolicySettings(TypedDict):
    """Settings that are left out stay as they are; null goes back to the default."""

    quiz_type: NotRequired[str | int | None]
    """What due times and strength aim at."""
    mode: NotRequired[Literal["target", "efficient"] | None]
    """Setting one mode's dial alone selects it too."""
    target_recall: NotRequired[float | None]
    minute_price_days: NotRequired[float | None]
    """The efficient mode's dial: the days of recall that a minute of study must buy. Higher
    means less study.
    """
    deadline: NotRequired[datetime | str | None]
    """Until then, aim at recall on that date."""
    min_interval_days: NotRequired[float | None]
    max_interval_days: NotRequired[float | None]
    growth_limit: NotRequired[float | None]
    """An interval is at most this many times the longest gap passed since the last miss, or this
    many days if that is more. Default: 5, and more for Easy, for a user whose long gaps go as
    expected, or for short gaps in the efficient mode.
    """
    spread: NotRequired[float | None]
    """The most that an interval moves, as a share, to part items studied together."""
    max_rest_days: NotRequired[float | None]
    """The longest that a leech is set aside. With 0 it never is."""
    pass_seconds: NotRequired[float | None]
    miss_seconds: NotRequired[float | None]
    daily_minutes: NotRequired[float | None]
    """The queue's budget for a day."""
    new_per_day: NotRequired[int | None]
    """The queue's cap on new items."""
    days_off: NotRequired[Sequence[str] | None]
    """Nothing falls due on these: weekdays, dates, and ranges such as 2030-12-24/2031-01-01."""


class ChangedPolicy(TypedDict):
    """Every setting, as it now applies."""

    quiz_type: str
    mode: Literal["target", "efficient"]
    target_recall: float
    minute_price_days: float
    deadline: str | None
    min_interval_days: float
    max_interval_days: float
    growth_limit: float | None
    spread: float
    max_rest_days: float
    pass_seconds: float
    miss_seconds: float
    daily_minutes: float | None
    new_per_day: int
    days_off: list[str]
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class TagPolicy(TypedDict):
    """The tag's settings over the service's."""

    quiz_type: str
    mode: Literal["target", "efficient"]
    target_recall: float
    minute_price_days: float
    deadline: str | None
    min_interval_days: float
    max_interval_days: float
    growth_limit: float | None
    spread: float
    max_rest_days: float
    pass_seconds: float
    miss_seconds: float
    daily_minutes: float | None
    new_per_day: int
    days_off: list[str]
    warnings: list[str]
    """Only after a change that may hold a mistake."""
    tag: str
    skill: bool
    requires: list[str]
    label: str | None
    own_settings: list[str]
    """The names of those that the tag sets."""


class TagBody(TypedDict):
    """Settings that are left out stay as they are; null goes back to the default."""

    skill: NotRequired[bool | None]
    """The tag is what is scheduled, and its items are questions on it."""
    requires: NotRequired[Sequence[str | int] | None]
    """Tags to be mastered before its new items are offered."""
    label: NotRequired[str | int | None]
    """For people to read."""
    quiz_type: NotRequired[str | int | None]
    """What due times and strength aim at."""
    mode: NotRequired[Literal["target", "efficient"] | None]
    """Setting one mode's dial alone selects it too."""
    target_recall: NotRequired[float | None]
    minute_price_days: NotRequired[float | None]
    """The efficient mode's dial: the days of recall that a minute of study must buy. Higher
    means less study.
    """
    deadline: NotRequired[datetime | str | None]
    """Until then, aim at recall on that date."""
    min_interval_days: NotRequired[float | None]
    max_interval_days: NotRequired[float | None]
    growth_limit: NotRequired[float | None]
    """An interval is at most this many times the longest gap passed since the last miss, or this
    many days if that is more. Default: 5, and more for Easy, for a user whose long gaps go as
    expected, or for short gaps in the efficient mode.
    """
    spread: NotRequired[float | None]
    """The most that an interval moves, as a share, to part items studied together."""
    max_rest_days: NotRequired[float | None]
    """The longest that a leech is set aside. With 0 it never is."""
    pass_seconds: NotRequired[float | None]
    miss_seconds: NotRequired[float | None]
    daily_minutes: NotRequired[float | None]
    """The queue's budget for a day."""
    new_per_day: NotRequired[int | None]
    """The queue's cap on new items."""
    days_off: NotRequired[Sequence[str] | None]
    """Nothing falls due on these: weekdays, dates, and ranges such as 2030-12-24/2031-01-01."""


class NamedTagChanges(TypedDict):
    skill: NotRequired[bool | None]
    """The tag is what is scheduled, and its items are questions on it."""
    requires: NotRequired[Sequence[str | int] | None]
    """Tags to be mastered before its new items are offered."""
    label: NotRequired[str | int | None]
    """For people to read."""
    tag: str | int


class TagBatch(TypedDict):
    tags: Sequence[NamedTagChanges]


class TagsChanged(TypedDict):
    tags: int
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class ListedTag(TypedDict):
    tag: str
    items: int


class TagList(TypedDict):
    tags: list[ListedTag]
    total: int
    """On all pages."""


class User(TypedDict):
    user: str
    ability: Estimate
    """The chance of answering an average item that is new."""
    retention: Estimate
    """And of recalling one a week after first passing it."""
    mastery: dict[str, TagMastery]
    """For each tag that the user has met."""
    events: int
    """All that are stored, undone ones included."""
    last_event_at: str | None
    policy: PolicyView
    """As it applies: the user's settings over the service's."""
    timezone: str
    rollover_hour: int
    cohorts: list[str]
    enrolled_tags: list[str]
    left_tags: list[str]
    experiments: dict[str, str]
    """The user's arm in each that they are in."""
    model_version: int
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class UserChanges(TypedDict):
    """Fields that are left out stay as they are; null goes back to the default."""

    policy: NotRequired[PolicySettings | None]
    timezone: NotRequired[str | None]
    rollover_hour: NotRequired[int | None]
    """When the user's day starts."""
    cohorts: NotRequired[Sequence[str | int] | None]
    enrolled_tags: NotRequired[Sequence[str | int] | None]
    left_tags: NotRequired[Sequence[str | int] | None]
    """Their items leave the queue, unless also enrolled."""


class Suspicion(TypedDict):
    """Why an item looked broken at the latest fit."""

    fault: str
    answers: int
    pass_rate: float
    discrimination: float | None


class Item(TypedDict):
    item: str
    difficulty: Estimate
    tags: list[str]
    group: str | None
    label: str | None
    retired: bool
    position: float
    suspect: Suspicion | None
    model_version: int


class ItemChanges(TypedDict):
    """Fields that are left out stay as they are; null clears one."""

    tags: NotRequired[Sequence[str | int] | None]
    """Predictions follow with the next fit."""
    group: NotRequired[str | int | None]
    label: NotRequired[str | int | None]
    """For people to read."""
    retired: NotRequired[bool | None]
    """Leaves every queue; its history stays."""
    position: NotRequired[float | None]
    """Its place among new items. Default: the order in which keys named them."""


class NamedItemChanges(TypedDict):
    tags: NotRequired[Sequence[str | int] | None]
    """Predictions follow with the next fit."""
    group: NotRequired[str | int | None]
    label: NotRequired[str | int | None]
    """For people to read."""
    retired: NotRequired[bool | None]
    """Leaves every queue; its history stays."""
    position: NotRequired[float | None]
    """Its place among new items. Default: the order in which keys named them."""
    item: str | int


class ItemBatch(TypedDict):
    items: Sequence[NamedItemChanges]


class ItemsChanged(TypedDict):
    items: int


class ListedItem(TypedDict):
    item: str
    label: str | None
    retired: bool
    tags: list[str]
    difficulty: Estimate
    learners: int
    suspect: Suspicion | None


class ItemList(TypedDict):
    items: list[ListedItem]
    total: int
    """On all pages."""


class MergeBody(TypedDict):
    """Give `user` or `item`."""

    user: NotRequired[str | int | None]
    item: NotRequired[str | int | None]
    into: str | int
    """If nothing has this name, the merge is a rename."""


class Merged(TypedDict):
    into: str
    """The name now, which differs if `into` was itself merged."""
    events: int
    """How many were moved; 0 for a repeat."""
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class AssignmentSettings(TypedDict):
    tags: Sequence[str | int]
    """Items with one of them."""
    due_at: datetime | str
    goal: NotRequired[float]
    """The score to expect on that date."""


class AssignmentView(TypedDict):
    cohort: str
    name: str
    tags: list[str]
    due_at: str
    goal: float
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class AssignedMember(TypedDict):
    user: str
    status: Literal["behind", "not_started", "on_track", "done"]
    score: float
    """To expect at `due_at` with no more study; after that, now."""
    covered: float
    """The share that they have been tested on."""
    score_at_usual_pace: float | None
    """While they are working towards it."""
    completed_at: str | None
    late: bool
    """It was completed after `due_at`."""
    last_event_at: str | None
    """On its items."""


class AssignmentReport(TypedDict):
    cohort: str
    name: str
    tags: list[str]
    due_at: str
    goal: float
    item_count: int
    counts: dict[str, int]
    """Of all members, by status."""
    members: list[AssignedMember]
    """The most urgent first."""
    total: int
    """On all pages."""
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class Assignments(TypedDict):
    assignments: list[AssignmentView]


class ListedCohort(TypedDict):
    cohort: str
    users: int


class CohortList(TypedDict):
    cohorts: list[ListedCohort]
    total: int
    """On all pages."""


class Concern(TypedDict):
    risk: Literal[
        "struggling",
        "not_started",
        "behind_on_assignment",
        "tag_not_started",
        "weak_on_tag",
        "inactive",
        "falling_behind",
    ]
    value: float
    """The figure that says why, as in `text`."""
    text: str
    subject: str | None
    """The tag or assignment, if it is about one."""


class Member(TypedDict):
    user: str
    last_event_at: str | None
    """Their last answer or study."""
    items_seen: int
    items_known: float
    """The sum of recall now over the items seen."""
    mean_recall: float | None
    """Over the items seen; null if there are none."""
    pass_rate: float | None
    """Of their latest 40 answers, without retries."""
    overdue: int
    mastery: dict[str, TagMastery]
    """For each of `tags` that they have met."""
    tag_recall: dict[str, float]
    """`mean_recall`, for each of those."""
    at_risk: list[
        Literal[
            "struggling",
            "not_started",
            "behind_on_assignment",
            "tag_not_started",
            "weak_on_tag",
            "inactive",
            "falling_behind",
        ]
    ]
    """Empty if there is no reason to worry."""
    concerns: list[Concern]
    """Those reasons in full, the most urgent first."""
    weak_tags: list[str]
    """Weakest first."""


class CohortTag(TypedDict):
    tag: str
    users: int
    """How many have met it."""
    mastery: float
    """Their median."""
    mean_recall: float
    """The mean of their recall now, on its items that they have seen."""
    mastered: int
    """How many have mastered it."""
    weak: int
    """How many are weak on it."""
    judged: bool
    """Half of those who have started have three answers on it."""


class Cohort(TypedDict):
    cohort: str
    at: str
    members: list[Member]
    total: int
    """Of `members`, on all pages."""
    tags: list[CohortTag]
    """The 100 that most members have met: the `judged` first, then the weakest."""


class TokenRequest(TypedDict):
    """Give `user` or, for a teacher, `cohorts`."""

    user: NotRequired[str | int | None]
    cohorts: NotRequired[Sequence[str | int]]
    tags: NotRequired[Sequence[str | int]]
    """A teacher may set only these."""
    expires_in: NotRequired[int]
    """Seconds; a day for a user."""


class Token(TypedDict):
    token: str
    """Send it as `Authorization: Bearer TOKEN`."""
    user: str | None
    expires_at: str
    dashboard_url: str | None
    """For a teacher: it opens their classes."""


class About(TypedDict):
    version: list[str]


class Comparison(TypedDict):
    reviews: int
    predicted: float
    observed: Estimate
    """With a 95% interval."""


class ActivityDay(TypedDict):
    date: str
    events: int
    learners: int
    promise: Comparison | None
    """Recall as the active model predicts it at scheduling time, and as observed."""


class Calibration(TypedDict):
    """On the most recently active learners, up to about 200,000 events. It includes reviews that
    the model was fitted to, which flatter it: judge by `accuracy`.
    """

    reviews: int
    unseen_reviews: int
    """How many came after the model was fitted."""
    error: float
    bins: list[Comparison]


class CalibrationBin(TypedDict):
    """`low` and `high` are a 95% interval for `observed`."""

    reviews: int
    predicted: float
    observed: float
    low: float
    high: float


class Accuracy(TypedDict):
    """The constant is these reviews' own pass rate, which no other constant can beat."""

    verdict: Literal["too_few", "good", "miscalibrated", "no_better", "worse"]
    reviews: int
    learners: int
    log_loss: float
    constant_log_loss: float
    predicted: float
    observed: float
    calibration_error: float
    bins: list[CalibrationBin]


class UnseenAccuracy(TypedDict):
    held_out: Accuracy | None
    """Its fit's check; for the defaults, on what a fit would hold out."""
    since_fit: Accuracy | None
    """On recent reviews that came after that fit."""


class ServiceOverview(TypedDict):
    users: int
    items: int
    events: int
    model_version: int
    days: list[ActivityDay]
    calibration: Calibration | None
    accuracy: UnseenAccuracy


class ListedUser(TypedDict):
    user: str
    ability: Estimate
    """With no events, it is what is assumed of anyone new."""
    retention: Estimate
    events: int
    last_event_at: str | None


class UserList(TypedDict):
    users: list[ListedUser]
    total: int
    """On all pages."""


class Arm(TypedDict):
    external: bool
    policy: dict[str, Any] | None
    """The settings that the arm makes."""
    share: float
    users: int


class ExperimentView(TypedDict):
    name: str
    started_at: str
    cohort: str | None
    probes_per_day: int
    arms: dict[str, Arm]
    warnings: list[str]
    """Only after a change that may hold a mistake."""


class Experiments(TypedDict):
    experiments: list[ExperimentView]
    """Oldest first."""


class ArmSettings(TypedDict):
    """Either a policy, or `external`."""

    policy: NotRequired[PolicySettings | None]
    """Over the service's and the tags'."""
    external: NotRequired[bool]
    """The app schedules these users itself."""
    share: NotRequired[float | None]
    """Of new members, relative to the others. Default: equal."""


class ExperimentSettings(TypedDict):
    """Once it has started, only the shares and `probes_per_day` can change, if they are sent."""

    arms: NotRequired[Mapping[str, ArmSettings]]
    cohort: NotRequired[str | int | None]
    """Only its users take part. Default: everyone."""
    probes_per_day: NotRequired[int]


class Verdict(TypedDict):
    """`better` is the arm that beats every other, if one does. The last two are guesses, made
    while the state is `waiting`; `learners_needed` only if waiting alone is unlikely to
    settle it.
    """

    state: Literal["waiting", "different", "alike"]
    better: str | None
    text: str
    days_to_wait: int | None
    learners_needed: int | None


class Interval(TypedDict):
    """A value with bounds that hold at every look. Each is null while there is too little data."""

    value: float | None
    low: float | None
    high: float | None


class ArmReport(TypedDict):
    external: bool
    policy: dict[str, Any] | None
    """The settings that the arm makes."""
    share: float
    users: int
    recall: Interval
    items_seen: Interval
    items_known: Interval
    minutes: Interval
    items_known_per_hour: Interval
    active: Interval
    probed: Interval
    probes_after_study: Interval
    users_read: int
    """Whom the rest are of. In a very large one, a sample."""
    active_users: int
    """Who kept on to within a week of the others."""
    probed_users: int
    probes: int


class Difference(TypedDict):
    """Each measure in `arm`, less the same in `versus`."""

    recall: Interval
    items_seen: Interval
    items_known: Interval
    minutes: Interval
    items_known_per_hour: Interval
    active: Interval
    probed: Interval
    probes_after_study: Interval
    arm: str
    versus: str


class Agreement(TypedDict):
    """`error` is predicted less observed recall, so above 0 the model is too hopeful."""

    probes: int
    predicted: float
    observed: float
    error: Interval


class ProbeCalibration(TypedDict):
    """Over all probes, and in `bins` for each tenth of predicted recall that has any."""

    probes: int
    predicted: float
    observed: float
    error: Interval
    bins: list[Agreement]


class ExperimentReport(TypedDict):
    name: str
    started_at: str
    cohort: str | None
    probes_per_day: int
    verdict: Verdict
    arms: dict[str, ArmReport]
    differences: list[Difference]
    """One for each pair of arms."""
    calibration: ProbeCalibration | None
    """Of the model, on the probes."""
    model_version: int


class VersionView(TypedDict):
    version: int
    active: bool
    created_at: str
    events: int
    scores: dict[str, Any]
    pruned: bool
    ever_active: bool
    rolled_back: bool


class FitView(TypedDict):
    id: int
    state: str
    requested_at: str
    version: int | None
    message: str | None
    """How it ended, as things stood then."""
    stage: str | None
    """What it is doing, while it runs."""
    share: float | None
    """How much of that stage is done."""


class Overview(TypedDict):
    """Model versions, as both the API and the command line show them."""

    active_version: int
    rollback_holds: bool
    rollback_version: int | None
    """Where a rollback would go."""
    users_waiting: int
    """Whose first request may be slower: yet to be warmed."""
    models: list[VersionView]
    fits: list[FitView]


class FitRequest(TypedDict):
    activate: NotRequired[bool]
    """If it passes the checks, and no rollback holds."""


class Health(TypedDict):
    status: str
