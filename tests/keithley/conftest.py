import pytest

from keithley.wired import Wired


@pytest.fixture
def wired():
    with Wired() as wired:
        yield wired
