"""What an evaluation needs from the database."""

from collections.abc import Sequence

from app.evaluation.trial import Tags, Trial, from_log
from app.model.model import Model
from app.progress import Progress
from app.service.core import Service
from app.service.training.stored_log import read_stored_log
from app.service.training.versions import require_version
from app.store.catalog.items import all_names, find_items
from app.store.users.accounts import all_cohorts


def stored_model(service: Service, version: int) -> Model:
    with service.database.read() as connection:
        require_version(connection, version)
        return service.shared.model(connection, version)


def stored_items(service: Service, names: Sequence[str]) -> dict[str, tuple[int, Tags]]:
    with service.database.read() as connection:
        found = find_items(connection, names)
    return {name: (item.id, item.tags) for name, item in found.items()}


def stored_trial(service: Service, progress: Progress) -> Trial:
    stored = read_stored_log(service, progress)
    with service.database.read() as connection:
        names, cohorts = all_names(connection), all_cohorts(connection)
    # An item may have been erased or merged away since its events were read.
    items = [names.get(n, f"#{n}") for n in stored.log.catalog.ids]
    return from_log(stored.log, stored.user_names, items).with_cohorts(cohorts)
