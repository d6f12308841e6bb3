import pytest

from repos.workspaces.state import DirectState, StagedState, WorktreeState

RELEASED_KEYS = {
    WorktreeState: "branch start furnishing begun copies merges",
    DirectState: "before before_ref run_head run_at periods owner left reverted shown",
    StagedState: "last_result earlier_result",
}
ADDED_KEYS = {WorktreeState: ["upstream"], DirectState: ["commits", "branches", "taken"]}


@pytest.mark.parametrize("kind", RELEASED_KEYS)
def test_state_is_stored_under_the_released_keys(kind):
    stored = {key: f"value of {key}" for key in [*RELEASED_KEYS[kind].split(), *ADDED_KEYS.get(kind, [])]}
    assert kind.load(stored).dump() == stored
    assert kind.load({}) == kind()


@pytest.mark.parametrize("mode", ["worktree", "direct", "staged"])
def test_a_job_that_was_never_prepared_keeps_an_empty_state(make_repo, make_job, mode):
    assert make_job(make_repo(mode=mode)).workspace().release() == {}


def test_a_key_of_a_later_release_is_kept(make_repo, make_job):
    job = make_job(make_repo(mode="direct"), prepared=True)
    job.workspace_state["later"] = 1
    assert job.workspace().release()["later"] == 1
