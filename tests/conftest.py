import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of survey files and other programs' output, which is not ours to publish."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("COHORTREE_REFERENCE_DATA", default))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("COHORTREE_REQUIRE_REFERENCE_DATA") else pytest.skip
        stop(f"no reference data at {folder}; set COHORTREE_REFERENCE_DATA")
    return folder
