"""The deadline policy: the most recall on one date."""

import numpy as np

from app.model.compiled import Floats
from app.schedule.outlook import Outlook
from app.schedule.policy import Costs


def deadline_days(outlook: Outlook, deadline_us: int, usual_days: Floats) -> Floats:
    left_days = outlook.days_to(deadline_us)
    return np.where(left_days > 1, np.minimum(usual_days, left_days - 0.5), usual_days)


def deadline_benefit(
    outlook: Outlook, deadline_us: int, at_us: int, recall: Floats, costs: Costs
) -> Floats:
    """Recall on the date that a minute spent on each memory now would buy."""
    at_deadline = outlook.recall_after(outlook.days_to(deadline_us))
    return (1 - at_deadline) * 60 / costs.expected_seconds(recall)
