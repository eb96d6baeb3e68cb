"""Questions about single memories: recall, due times, previews and curves."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.access import Needs
from app.api.batching import TwoLanes
from app.api.routing import Json, direct, new_router
from app.api.turns import current_turn, in_turn
from app.service.core import Service
from app.service.ingest.upgrade import rebuilding_stale
from app.service.query.chart import Curve, CurveQuery, chart
from app.service.query.next_review import NextReview, NextReviewQuery, next_reviews
from app.service.query.predict import predict
from app.service.query.preview import Preview, PreviewQuery, previews
from app.service.query.questions import (
    Enquiry,
    Prediction,
    Predictions,
    Question,
    RecallBatch,
    RecallQuery,
)


def routes(service: Service) -> APIRouter:
    router, predicted = new_router(prefix="/v1", tags=["recall"]), TwoLanes(service, predict)
    found_due, previewed = TwoLanes(service, next_reviews), TwoLanes(service, previews)

    @router.get("/recall")
    @Needs.TOKEN
    @direct
    async def get_recall(query: Annotated[RecallQuery, Query()]) -> Prediction:
        """The chance of a right answer, from the events at or before `at`."""
        asked = [Question(query.item, query.at, query.quiz_type, query.choices)]
        return (await predicted(query.user, Enquiry(query.user, asked, query.explain)))[0]

    @router.post("/recall/batch", response_model=Predictions)
    @Needs.TOKEN
    @direct
    async def get_recall_batch(body: RecallBatch) -> Json:
        """The same for up to 10,000 items and times of one user."""

        def respond() -> Json:
            enquiry = Enquiry(body.user, body.questions(), body.explain)
            return Json(Predictions(rebuilding_stale(predict)(service, [enquiry])[0] or []))

        current_turn.get().reads_only = True
        return await in_turn(respond)

    @router.get("/next-review")
    @Needs.TOKEN
    @direct
    async def get_next_review(query: Annotated[NextReviewQuery, Query()]) -> NextReview:
        """When to review. With any policy setting it is a what-if, and stores nothing."""
        return await found_due(query.user, query)

    @router.get("/preview")
    @Needs.TOKEN
    @direct
    async def get_preview(query: Annotated[PreviewQuery, Query()]) -> Preview:
        """The due time and strength that each grade would give. It stores nothing."""
        return await previewed(query.user, query)

    @router.get("/curve")
    @Needs.TOKEN
    def get_curve(query: Annotated[CurveQuery, Query()]) -> Curve:
        """Recall over time, past and future, with a point on each side of every event."""
        return chart(service, query)

    return router
