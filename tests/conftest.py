import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and baselines that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no shared folder beside the checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_state(tmp_path_factory):
    """Keep instrument locks and the list of live runs apart from the user's own."""
    os.environ["LABRC_STATE"] = str(tmp_path_factory.mktemp("state"))
