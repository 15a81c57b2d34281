import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def shared_data():
    """The folder of third-party data sets, which a bare clone lacks."""
    if not (SHARED / "data").is_dir():
        pytest.skip("no ../shared/data")
    return SHARED / "data"
