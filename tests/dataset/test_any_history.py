"""No history of files, sheets and decisions exports somebody who refused or was forgotten, loses a
decision, or gives one to somebody else. `make test-soak` takes 10,000 steps."""

import os

import pytest

from tests.dataset.world_sources import MultiSourceWorld

STEPS = int(os.environ.get("CURATE_TEST_STEPS", 100))
STEPS_A_SEED = min(STEPS, 50)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(STEPS // STEPS_A_SEED))
def test_any_history(_project, tmp_path, record_property, seed):
    world = MultiSourceWorld(_project, tmp_path / "project", seed)
    try:
        world.run(STEPS_A_SEED)
    finally:
        print(*world.history)
    for action, count in world.counts.items():
        record_property(action, count)
