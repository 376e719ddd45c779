import pytest

from embedstore.spelling import spelled_for


@pytest.fixture(autouse=True)
def messages_name_flags():
    with spelled_for("cli"):
        yield
