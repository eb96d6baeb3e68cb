"""The service that a developer would otherwise write: FastAPI, the SQLAlchemy ORM and py-fsrs.

It keeps one card for each user and item, and a log. It has no keys, ids, late events or fitting.
"""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException
from fsrs import Card, Rating, Scheduler
from pydantic import BaseModel
from sqlalchemy import JSON, DateTime, Index, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker


class Table(DeclarativeBase):
    pass


class StoredCard(Table):
    __tablename__ = "card"
    __table_args__ = (Index("card_by_due", "learner", "due_at"),)

    learner: Mapped[str] = mapped_column(primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[dict[str, Any]] = mapped_column(JSON)
    due_at: Mapped[datetime] = mapped_column(DateTime(timezone=True))


class LoggedAnswer(Table):
    __tablename__ = "answer"

    id: Mapped[int] = mapped_column(primary_key=True)
    learner: Mapped[str] = mapped_column(index=True)
    item: Mapped[str]
    result: Mapped[float]
    at: Mapped[datetime] = mapped_column(DateTime(timezone=True))


class Answer(BaseModel):
    user: str
    item: str
    result: float


database = create_engine(os.environ["DATABASE_URL"], pool_size=20)
Table.metadata.create_all(database)
new_session, fsrs, app = sessionmaker(database), Scheduler(), FastAPI()


def open_session() -> Iterator[Session]:
    with new_session() as session:
        yield session


Db = Annotated[Session, Depends(open_session)]


def stored_card(db: Session, user: str, item: str) -> StoredCard:
    stored = db.get(StoredCard, (user, item))
    if stored is None:
        raise HTTPException(404, "no such card")
    return stored


@app.post("/v1/events", status_code=201)
def post_answer(answer: Answer, db: Db) -> dict[str, datetime]:
    now, rating = datetime.now(UTC), Rating.Again if answer.result < 0.5 else Rating.Good
    stored = db.get(StoredCard, (answer.user, answer.item), with_for_update=True)
    before = Card.from_dict(stored.state) if stored else Card(card_id=0)
    after, _ = fsrs.review_card(before, rating, now)
    if stored is None:
        db.add(stored := StoredCard(learner=answer.user, item=answer.item))
    stored.state, stored.due_at = after.to_dict(), after.due
    db.add(LoggedAnswer(learner=answer.user, item=answer.item, result=answer.result, at=now))
    db.commit()
    return {"due_at": after.due}


@app.get("/v1/recall")
def get_recall(user: str, item: str, db: Db) -> dict[str, float]:
    card = Card.from_dict(stored_card(db, user, item).state)
    return {"recall": fsrs.get_card_retrievability(card)}


@app.get("/v1/next-review")
def get_next_review(user: str, item: str, db: Db) -> dict[str, datetime]:
    return {"due_at": stored_card(db, user, item).due_at}


@app.get("/v1/queue")
def get_queue(user: str, db: Db) -> list[dict[str, Any]]:
    due = select(StoredCard).where(
        StoredCard.learner == user, StoredCard.due_at < datetime.now(UTC)
    )
    return [
        {"item": row.item, "recall": fsrs.get_card_retrievability(Card.from_dict(row.state))}
        for row in db.scalars(due.order_by(StoredCard.due_at).limit(20))
    ]


@app.get("/v1/preview")
def get_preview(user: str, item: str, db: Db) -> dict[str, datetime]:
    card = Card.from_dict(stored_card(db, user, item).state)
    return {rating.name: fsrs.review_card(card, rating)[0].due for rating in Rating}


@app.get("/empty")
async def get_nothing() -> dict[str, bool]:
    """The framework's own limit."""
    return {"empty": True}
