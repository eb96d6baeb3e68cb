import pytest


@pytest.fixture
def path(tmp_path):
    """With no extension, since files are recognised by their contents."""
    return tmp_path / "log"
