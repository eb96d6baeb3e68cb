"""Questions about single memories: recall, due times, previews and curves."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.access import Needs
from app.api.lanes import Questions
from app.api.routing import Json, direct, new_router
from app.service.core import Service
from app.service.query.chart import Curve, CurveQuery, chart
from app.service.query.next_review import NextReview, NextReviewQuery, next_reviews, next_tag_review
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
from app.service.query.tag_recall import tag_prediction
from app.service.state.context import QUICK_PAGE
from app.service.state.requests import one_by_one


def routes(_: Service, ask: Questions) -> APIRouter:
    router = new_router(prefix="/v1", tags=["recall"])

    @router.get("/recall", response_model=Prediction)
    @Needs.TOKEN
    @direct
    async def get_recall(query: Annotated[RecallQuery, Query()]) -> Json:
        """The chance of a right answer, from the events at or before `at`."""
        if query.item is None:
            return await ask(one_by_one(tag_prediction), query.user, query)
        asked = [Question(query.item, query.at, query.quiz_type, query.choices)]
        enquiry = Enquiry(asked, query.explain)
        return await ask(predict, query.user, enquiry, lambda found: Json(found[0]))

    @router.post("/recall/batch", response_model=Predictions)
    @Needs.TOKEN
    @direct
    async def get_recall_batch(body: RecallBatch) -> Json:
        """The same for up to 10,000 items and times of one user."""
        enquiry = Enquiry(body.questions(), body.explain)
        is_quick = len(enquiry.questions) <= QUICK_PAGE
        return await ask(
            predict, body.user, enquiry, lambda found: Json(Predictions(found)), is_quick
        )

    @router.get("/next-review", response_model=NextReview)
    @Needs.TOKEN
    @direct
    async def get_next_review(query: Annotated[NextReviewQuery, Query()]) -> Json:
        """When to review. With any policy setting it is a what-if, and stores nothing."""
        handler = one_by_one(next_tag_review, at_time=False) if query.tag else next_reviews
        return await ask(handler, query.user, query)

    @router.get("/preview", response_model=Preview)
    @Needs.TOKEN
    @direct
    async def get_preview(query: Annotated[PreviewQuery, Query()]) -> Json:
        """The due time and strength that each grade would give. It stores nothing."""
        return await ask(previews, query.user, query)

    @router.get("/curve", response_model=Curve)
    @Needs.TOKEN
    @direct
    async def get_curve(query: Annotated[CurveQuery, Query()]) -> Json:
        """Recall over time, past and future, with a point on each side of every event."""
        return await ask(one_by_one(chart, at_time=False), query.user, query, quick=False)

    return router
