import pytest

from tests.support.lab import headless_lab


@pytest.fixture
def lab():
    with headless_lab() as opened:
        yield opened
