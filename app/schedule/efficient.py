"""The efficient policy: review when a minute of study buys enough days of recall."""

import numpy as np

from app.model.compiled import Floats
from app.schedule.outlook import Outlook
from app.schedule.policy import Costs

_GRID_DAYS = np.geomspace(0.5, 4096, 14)
_HORIZON_DAYS = 15.0


def efficient_days(outlook: Outlook) -> Floats:
    recall = outlook.recall_table(_GRID_DAYS)
    gain_days = (recall[:, :1] - recall) * (_GRID_DAYS + _HORIZON_DAYS)
    worth = gain_days * 60 / outlook.policy.costs.expected_seconds(recall)
    enough = worth >= outlook.policy.minute_price_days
    return np.where(enough.any(axis=1), _GRID_DAYS[enough.argmax(axis=1)], np.inf)


def benefit(outlook: Outlook, at_us: int, recall: Floats, costs: Costs) -> Floats:
    """Days of recall that a minute spent on each memory now would buy."""
    days = np.maximum(outlook.days_to(at_us), 0)
    gain_days = (outlook.recall_after(np.minimum(days, 0.5)) - recall) * (days + _HORIZON_DAYS)
    return gain_days * 60 / costs.expected_seconds(recall)
