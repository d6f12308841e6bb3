"""Random sequences of work never lose what the owner wrote. docs/checkpoints.md says how to run more."""

import os
import shutil
import traceback
from collections import Counter

import pytest

from jobs.models import Job
from jobs.runner import session
from jobs.services import control
from repos.checkpoints import JobCheckpoints
from repos.checkpoints.restoring import Restorer
from repos.models import Repo
from tests.properties.api import Api
from tests.properties.owner import make_checkout
from tests.properties.world import Lost, World

pytestmark = pytest.mark.long

FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEQUENCES", 20)))
BATCHES = [SEEDS[start : start + 10] for start in range(0, len(SEEDS), 10)]


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates").resolve()
    plain = make_checkout(folder / "plain", with_submodule=False)
    return {plain: 5, make_checkout(folder / "with-submodule", with_submodule=True): 1}


@pytest.fixture
def play(transactional_db, templates, tmp_path, settings, monkeypatch):
    """Returns a function that plays one seed. An error gets the seed and the steps as a note."""
    api, tally = Api(), Counter()
    # The runner shares our thread, so it cannot confirm a cancel while the request waits.
    monkeypatch.setattr(control, "_CONFIRMATION_SECONDS", 0)

    def play(seed):
        world = World(seed, tmp_path.resolve() / str(seed), templates, api, tally)
        settings.DATA_DIR = world.data
        monkeypatch.setattr(session, "Claude", world.stand_in)
        try:
            world.play()
        except Exception as error:
            error.add_note("\n  ".join([f"FIRST_SEED={seed} SEQUENCES=1 repeats these steps:", *world.steps]))
            raise
        finally:
            Job.objects.all().delete()
            Repo.objects.all().delete()
        tally["sequences passed"] += 1
        shutil.rmtree(world.folder)

    yield play
    print(f"\nSteps: {dict(sorted(tally.items()))}")


@pytest.mark.parametrize("seeds", BATCHES, ids=lambda seeds: f"seeds {seeds[0]}-{seeds[-1]}")
def test_all_that_the_owner_wrote_is_in_place_or_restorable(play, seeds):
    failures = []
    for seed in seeds:
        try:
            play(seed)
        except Exception:
            failures.append(traceback.format_exc(limit=-4))
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


SABOTAGE = {
    "no checkpoint is taken": (JobCheckpoints, "start"),
    "a restore keeps nothing": (Restorer, "keep"),
    "a restore writes nothing": (Restorer, "_write"),
}


@pytest.mark.parametrize("fault", SABOTAGE)
def test_it_notices_when(play, monkeypatch, fault):
    monkeypatch.setattr(*SABOTAGE[fault], lambda *arguments: None)
    with pytest.raises(Lost, match=r"FIRST_SEED=\d+"):
        for seed in range(30):
            play(seed)
