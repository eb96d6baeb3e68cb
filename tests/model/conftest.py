import pytest

from app.model.fit.fitter import fit
from tests.model.histories import messy_log


@pytest.fixture(scope="session")
def fitted():
    """A model with item effects, for the catalog of `messy_log(0)`."""
    return fit(messy_log(0))
