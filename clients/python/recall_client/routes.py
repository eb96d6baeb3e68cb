"""A method for each route, named by its operation id.

Written by `make client` from the OpenAPI document. Do not edit.
"""
# mypy: disable-error-code="empty-body"
# ruff: noqa: N803

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from recall_client.calls import pages, route
from recall_client.events import prepared_batch, prepared_event, prepared_statements
from recall_client.types import (
    About,
    Activity,
    ArmSettings,
    AskedItem,
    AssignmentReport,
    Assignments,
    AssignmentView,
    BatchRecorded,
    ChangedPolicy,
    Cohort,
    CohortList,
    Curve,
    DueUser,
    DueUsers,
    ExperimentReport,
    Experiments,
    ExperimentView,
    FitView,
    Forecast,
    Health,
    History,
    Item,
    ItemList,
    ItemsChanged,
    Memories,
    Memory,
    Merged,
    NamedItemChanges,
    NamedTagChanges,
    NextReview,
    Overview,
    Placement,
    PolicySettings,
    PolicyView,
    Prediction,
    Predictions,
    Preview,
    Probe,
    Queue,
    Readiness,
    Recorded,
    ServiceOverview,
    Skills,
    StoredEvent,
    TagList,
    TagPolicy,
    TagsChanged,
    Token,
    Undone,
    User,
    UserList,
)


class Routes:
    @route("POST", "/v1/events", query=["next"], prepare=prepared_event)
    def record_event(
        self,
        user: str | int,
        item: str | int,
        *,
        next: int | None = None,
        id: str | int | None = None,
        timestamp: datetime | str | None = None,
        quiz_type: str | int | None = None,
        result: float | None = None,
        grade: Literal["again", "hard", "good", "easy", 1, 2, 3, 4] | None = None,
        duration_ms: float | None = None,
        choices: int | None = None,
        feedback: bool | None = None,
        tags: Sequence[str | int] | None = None,
        action: Literal["suspend", "resume", "reset", "reschedule"] | None = None,
        due_at: datetime | str | None = None,
        probe: bool | None = None,
        placement: bool | None = None,
    ) -> Recorded:
        """Store one event. It is on disk before the answer is sent."""

    @route("GET", "/v1/events")
    def list_events(
        self,
        user: str | int,
        *,
        cursor: str | None = None,
        limit: int = 1000,
        item: str | int | None = None,
    ) -> History:
        """A user's events in arrival order, undone ones included."""

    @pages(list_events, "events")
    def iter_events(
        self, user: str | int, *, limit: int = 1000, item: str | int | None = None
    ) -> StoredEvent:
        """Every entry of `list_events`, a page of `limit` at a time."""

    @route("DELETE", "/v1/events")
    def undo_event(self, user: str | int, id: str | int) -> Undone:
        """Make an event not count, even if it has yet to arrive. A retry does not bring it back."""

    @route("POST", "/v1/events/batch", query=["partial"], prepare=prepared_batch)
    def record_batch(
        self, events: Sequence[Mapping[str, Any]], *, partial: bool = False
    ) -> BatchRecorded:
        """Store up to 10,000 events, in any order: all or nothing, unless `partial`."""

    @route("GET", "/v1/recall")
    def get_recall(
        self,
        user: str | int,
        item: str | int | None = None,
        *,
        tag: str | int | None = None,
        at: datetime | str | None = None,
        quiz_type: str | int | None = None,
        choices: int | None = None,
        explain: bool = False,
    ) -> Prediction:
        """The chance of a right answer, from the events at or before `at`."""

    @route("POST", "/v1/recall/batch")
    def get_recall_batch(
        self,
        user: str | int,
        items: Sequence[str | int | AskedItem],
        *,
        at: datetime | str | None = None,
        quiz_type: str | int | None = None,
        choices: int | None = None,
        times: Sequence[datetime | str] | None = None,
        explain: bool = False,
    ) -> Predictions:
        """The same for up to 10,000 items and times of one user."""

    @route("GET", "/v1/next-review")
    def get_next_review(
        self,
        user: str | int,
        item: str | int | None = None,
        *,
        tag: str | int | None = None,
        quiz_type: str | int | None = None,
        mode: Literal["target", "efficient"] | None = None,
        target_recall: float | None = None,
        minute_price_days: float | None = None,
        deadline: datetime | str | None = None,
        min_interval_days: float | None = None,
        max_interval_days: float | None = None,
        growth_limit: float | None = None,
        spread: float | None = None,
        max_rest_days: float | None = None,
        pass_seconds: float | None = None,
        miss_seconds: float | None = None,
        daily_minutes: float | None = None,
        new_per_day: int | None = None,
        days_off: Sequence[str] = (),
    ) -> NextReview:
        """When to review. With any policy setting it is a what-if, and stores nothing."""

    @route("GET", "/v1/preview")
    def get_preview(
        self,
        user: str | int,
        item: str | int,
        *,
        choices: int | None = None,
        at: datetime | str | None = None,
        quiz_type: str | int | None = None,
        duration_ms: float | None = None,
    ) -> Preview:
        """The due time and strength that each grade would give. It stores nothing."""

    @route("GET", "/v1/curve")
    def get_curve(
        self,
        user: str | int,
        item: str | int | None = None,
        *,
        tag: str | int | None = None,
        choices: int | None = None,
        from_: datetime | str | None = None,
        to: datetime | str | None = None,
        points: int = 100,
        quiz_type: str | int | None = None,
    ) -> Curve:
        """Recall over time, past and future, with a point on each side of every event."""

    @route("GET", "/v1/queue")
    def get_queue(
        self,
        user: str | int,
        *,
        at: datetime | str | None = None,
        tag: Sequence[str | int] = (),
        limit: int = 20,
        minutes: float | None = None,
        ahead: bool = False,
        quiz_type: Sequence[str | int] = (),
    ) -> Queue:
        """What to study now, best first."""

    @route("GET", "/v1/placement")
    def get_placement(
        self,
        user: str | int,
        *,
        at: datetime | str | None = None,
        tag: Sequence[str | int] = (),
        item: Sequence[str | int] = (),
        quiz_type: str | int | None = None,
    ) -> Placement:
        """The next question of a placement test. Post its answer with `placement: true`."""

    @route("GET", "/v1/probe")
    def get_probe(self, user: str | int, *, at: datetime | str | None = None) -> Probe:
        """For a user in an experiment, a seen item drawn at random. Ask it before any other."""

    @route("GET", "/v1/forecast")
    def get_forecast(
        self,
        user: str | int,
        *,
        at: datetime | str | None = None,
        tag: Sequence[str | int] = (),
        days: int = 30,
        plan: bool = False,
        items: bool = False,
    ) -> Forecast:
        """Reviews and minutes for each coming day, in the user's time zone."""

    @route("GET", "/v1/memories")
    def list_user_memories(
        self,
        user: str | int,
        *,
        cursor: str | None = None,
        limit: int = 1000,
        tag: Sequence[str | int] = (),
        sort: Literal["weakest", "strongest"] | None = None,
        at: datetime | str | None = None,
    ) -> Memories:
        """Every memory of a user, with its recall and due time."""

    @pages(list_user_memories, "memories")
    def iter_user_memories(
        self,
        user: str | int,
        *,
        limit: int = 1000,
        tag: Sequence[str | int] = (),
        sort: Literal["weakest", "strongest"] | None = None,
        at: datetime | str | None = None,
    ) -> Memory:
        """Every entry of `list_user_memories`, a page of `limit` at a time."""

    @route("GET", "/v1/skills")
    def list_user_skills(
        self, user: str | int, *, at: datetime | str | None = None, tag: Sequence[str | int] = ()
    ) -> Skills:
        """The skills of a user's courses, with their mastery, and what is still locked."""

    @route("GET", "/v1/activity")
    def get_activity(
        self, user: str | int, *, at: datetime | str | None = None, days: int | None = None
    ) -> Activity:
        """Reviews, minutes and pass rate for each of a user's days, and their streak."""

    @route("GET", "/v1/readiness")
    def get_readiness(
        self,
        user: str | int | None = None,
        *,
        cohort: str | int | None = None,
        tag: Sequence[str | int] = (),
        item: Sequence[str | int] = (),
        at: datetime | str | None = None,
        quiz_type: str | int | None = None,
        choices: int | None = None,
        weakest: int = 10,
        plan: bool | None = None,
    ) -> Readiness:
        """The expected score at a date, on tags, items or all of a user's. Unseen ones count."""

    @route("GET", "/v1/due")
    def list_users_with_due(
        self,
        *,
        at: datetime | str | None = None,
        min_count: int = 1,
        active_since: datetime | str | None = None,
        cursor: str | None = None,
        limit: int = 1000,
        cohort: str | int | None = None,
        risk: Sequence[
            Literal[
                "struggling",
                "not_started",
                "behind_on_assignment",
                "tag_not_started",
                "weak_on_tag",
                "inactive",
                "falling_behind",
                "any",
            ]
        ] = (),
    ) -> DueUsers:
        """Users with work waiting, for reminders."""

    @pages(list_users_with_due, "users")
    def iter_users_with_due(
        self,
        *,
        at: datetime | str | None = None,
        min_count: int = 1,
        active_since: datetime | str | None = None,
        limit: int = 1000,
        cohort: str | int | None = None,
        risk: Sequence[
            Literal[
                "struggling",
                "not_started",
                "behind_on_assignment",
                "tag_not_started",
                "weak_on_tag",
                "inactive",
                "falling_behind",
                "any",
            ]
        ] = (),
    ) -> DueUser:
        """Every entry of `list_users_with_due`, a page of `limit` at a time."""

    @route("GET", "/v1/policy")
    def get_policy(self) -> PolicyView:
        """The settings that hold where no user or tag has its own."""

    @route("PUT", "/v1/policy")
    def put_policy(
        self,
        *,
        quiz_type: str | int | None = None,
        mode: Literal["target", "efficient"] | None = None,
        target_recall: float | None = None,
        minute_price_days: float | None = None,
        deadline: datetime | str | None = None,
        min_interval_days: float | None = None,
        max_interval_days: float | None = None,
        growth_limit: float | None = None,
        spread: float | None = None,
        max_rest_days: float | None = None,
        pass_seconds: float | None = None,
        miss_seconds: float | None = None,
        daily_minutes: float | None = None,
        new_per_day: int | None = None,
        days_off: Sequence[str] | None = None,
    ) -> ChangedPolicy:
        """Change the service's policy. Needs an admin key."""

    @route("GET", "/v1/tags/{tag}")
    def get_tag(self, tag: str | int) -> TagPolicy:
        """A tag's settings, and the policy for its items. A user's own policy beats it."""

    @route("PUT", "/v1/tags/{tag}")
    def put_tag(
        self,
        tag: str | int,
        *,
        skill: bool | None = None,
        requires: Sequence[str | int] | None = None,
        label: str | int | None = None,
        quiz_type: str | int | None = None,
        mode: Literal["target", "efficient"] | None = None,
        target_recall: float | None = None,
        minute_price_days: float | None = None,
        deadline: datetime | str | None = None,
        min_interval_days: float | None = None,
        max_interval_days: float | None = None,
        growth_limit: float | None = None,
        spread: float | None = None,
        max_rest_days: float | None = None,
        pass_seconds: float | None = None,
        miss_seconds: float | None = None,
        daily_minutes: float | None = None,
        new_per_day: int | None = None,
        days_off: Sequence[str] | None = None,
    ) -> TagPolicy:
        """Change a tag. Its policy needs an admin key; among an item's tags the earliest wins."""

    @route("PUT", "/v1/tags")
    def put_tags(self, tags: Sequence[NamedTagChanges]) -> TagsChanged:
        """Set `skill`, `requires` and `label` on up to 10,000 tags: all or nothing."""

    @route("GET", "/v1/tags")
    def list_tags(
        self, *, search: str | int | None = None, offset: int = 0, limit: int = 50
    ) -> TagList:
        """Tags by name, each with its count of items."""

    @route("GET", "/v1/users/{user}")
    def get_user(self, user: str | int) -> User:
        """A learner's ability, tag mastery and settings."""

    @route("PUT", "/v1/users/{user}")
    def put_user(
        self,
        user: str | int,
        *,
        policy: PolicySettings | None = None,
        timezone: str | None = None,
        rollover_hour: int | None = None,
        cohorts: Sequence[str | int] | None = None,
        enrolled_tags: Sequence[str | int] | None = None,
        left_tags: Sequence[str | int] | None = None,
    ) -> User:
        """Make or change a user."""

    @route("DELETE", "/v1/users/{user}")
    def erase_user(self, user: str | int) -> None:
        """Remove a user, their tokens, and items that only they had. Needs an admin key."""

    @route("GET", "/v1/items/{item}")
    def get_item(self, item: str | int) -> Item:
        """An item's difficulty, tags and group."""

    @route("PUT", "/v1/items/{item}")
    def put_item(
        self,
        item: str | int,
        *,
        tags: Sequence[str | int] | None = None,
        group: str | int | None = None,
        label: str | int | None = None,
        retired: bool | None = None,
        position: float | None = None,
    ) -> Item:
        """Make or change an item."""

    @route("PUT", "/v1/items")
    def put_items(self, items: Sequence[NamedItemChanges]) -> ItemsChanged:
        """Make or change up to 10,000 items: all or nothing."""

    @route("GET", "/v1/items")
    def list_items(
        self,
        *,
        search: str | int | None = None,
        offset: int = 0,
        limit: int = 50,
        tag: Sequence[str | int] = (),
        retired: bool | None = None,
        suspect: bool | None = None,
    ) -> ItemList:
        """Items, hardest first. Needs an admin key."""

    @route("POST", "/v1/merges")
    def post_merge(
        self, into: str | int, *, user: str | int | None = None, item: str | int | None = None
    ) -> Merged:
        """Merge or rename a user or an item. The old name then stands for the new one."""

    @route("DELETE", "/v1/merges")
    def free_earlier_name(
        self, user: str | int | None = None, *, item: str | int | None = None
    ) -> None:
        """Let an earlier name start afresh. What was merged stays merged."""

    @route("PUT", "/v1/cohorts/{cohort}/assignments/{name}")
    def put_assignment(
        self,
        cohort: str | int,
        name: str | int,
        tags: Sequence[str | int],
        due_at: datetime | str,
        *,
        goal: float = 0.8,
    ) -> AssignmentView:
        """Set or change work. Each member's queue takes it as an enrolment and a deadline."""

    @route("GET", "/v1/cohorts/{cohort}/assignments/{name}")
    def get_assignment(
        self,
        cohort: str | int,
        name: str | int,
        *,
        offset: int = 0,
        limit: int = 5000,
        status: Sequence[Literal["behind", "not_started", "on_track", "done"]] = (),
    ) -> AssignmentReport:
        """Each member's score and status."""

    @route("DELETE", "/v1/cohorts/{cohort}/assignments/{name}")
    def delete_assignment(self, cohort: str | int, name: str | int) -> None:
        """End its enrolment and its deadline. What members have begun stays in their queues."""

    @route("GET", "/v1/cohorts/{cohort}/assignments")
    def list_assignments(self, cohort: str | int) -> Assignments:
        """The earliest due first."""

    @route("GET", "/v1/cohorts")
    def list_cohorts(
        self, *, search: str | int | None = None, offset: int = 0, limit: int = 50
    ) -> CohortList:
        """Cohorts by name, each with its count of users."""

    @route("GET", "/v1/cohorts/{cohort}")
    def get_cohort(
        self,
        cohort: str | int,
        *,
        offset: int = 0,
        limit: int = 5000,
        tag: Sequence[str | int] = (),
        risk: Sequence[
            Literal[
                "struggling",
                "not_started",
                "behind_on_assignment",
                "tag_not_started",
                "weak_on_tag",
                "inactive",
                "falling_behind",
                "any",
            ]
        ] = (),
        sort: Literal["urgency", "items_known"] | None = None,
    ) -> Cohort:
        """Each member's progress, who is at risk and why, and the class by tag."""

    @route("POST", "/v1/tokens")
    def issue_token(
        self,
        user: str | int | None = None,
        *,
        cohorts: Sequence[str | int] = (),
        tags: Sequence[str | int] = (),
        expires_in: int = 3600,
    ) -> Token:
        """A user's reaches their data alone. A teacher's reads cohorts and sets them work."""

    @route("DELETE", "/v1/tokens")
    def withdraw_tokens(self, cohort: str | int) -> None:
        """Void every teacher's token that names this cohort."""

    @route("GET", "/v1/xapi/about")
    def get_xapi_about(self) -> About:
        """The versions of xAPI that are understood. Clients ask before they send."""

    @route("POST", "/v1/xapi/statements", whole_body="statements", prepare=prepared_statements)
    def post_statements(
        self, statements: Sequence[Mapping[str, Any]] | Mapping[str, Any]
    ) -> list[str]:
        """Take one statement or a list. `answered`, `experienced` and `voided` count."""

    @route("PUT", "/v1/xapi/statements", whole_body="statement", query=["statementId"])
    def put_statement(
        self, statement: Mapping[str, Any], *, statementId: str | None = None
    ) -> None:
        """Take one statement, under `statementId` or else its own id."""

    @route("GET", "/v1/overview")
    def get_overview(self, *, days: int = 60, skip_empty: bool = False) -> ServiceOverview:
        """Activity, and how well the active model predicts answers that it had not seen. Needs
        an admin key.
        """

    @route("GET", "/v1/users")
    def list_users(
        self,
        *,
        search: str | int | None = None,
        offset: int = 0,
        limit: int = 50,
        cohort: str | int | None = None,
    ) -> UserList:
        """Users by name. Needs an admin key."""

    @route("GET", "/v1/experiments")
    def list_experiments(self) -> Experiments:
        """Every experiment, with the count of users in each arm. Needs an admin key."""

    @route("PUT", "/v1/experiments/{name}")
    def put_experiment(
        self,
        name: str | int,
        *,
        arms: Mapping[str, ArmSettings] = {},
        cohort: str | int | None = None,
        probes_per_day: int = 2,
    ) -> ExperimentView:
        """Start an experiment, or change its shares or probes. Users keep their arm for good.
        Needs an admin key.
        """

    @route("GET", "/v1/experiments/{name}")
    def get_experiment(self, name: str | int) -> ExperimentReport:
        """What the probes show so far. It stays valid however often it is read. Needs an admin
        key.
        """

    @route("DELETE", "/v1/experiments/{name}")
    def delete_experiment(self, name: str | int) -> None:
        """End an experiment and its report. Its users go back to their usual policy. Needs an
        admin key.
        """

    @route("GET", "/v1/models")
    def list_models(self) -> Overview:
        """Every version with its scores, and the latest fits. Needs an admin key."""

    @route("POST", "/v1/models", repeatable=False)
    def start_fit(self, *, activate: bool = True) -> FitView:
        """Queue a fit for the worker. Needs an admin key."""

    @route("POST", "/v1/models/{version}/activate")
    def activate_model(self, version: int) -> Overview:
        """Switch versions. An older one is a rollback, which holds. Needs an admin key."""

    @route("DELETE", "/v1/models/hold")
    def release_rollback(self) -> Overview:
        """Let fits activate themselves again. Needs an admin key."""

    @route("GET", "/healthz")
    def check_alive(self) -> Health:
        """The process is up."""

    @route("GET", "/readyz")
    def check_ready(self) -> Health:
        """The database takes writes, its schema is known, and the active model is loaded."""

    @route("GET", "/metrics")
    def get_metrics(self) -> str:
        """In Prometheus's text format. Any key will do."""
