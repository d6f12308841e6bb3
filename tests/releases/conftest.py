import pytest

from tests.releases.history import RELEASES, check_out
from tests.support.bridge import Bridge


@pytest.fixture(params=RELEASES)
def old_bridge(request, tmp_path_factory, receiver):
    """A release's own service on a new data folder. `pull(bridge.code)` gives it today's code."""
    code = check_out(request.param, tmp_path_factory.mktemp("release") / "code")
    env = {"CCBRIDGE_NOTIFY": f"json://{receiver.address}/phone", "CCBRIDGE_MAX_RUNNING": "6"}
    with Bridge(tmp_path_factory.mktemp("upgrade"), code, env=env) as bridge:
        yield bridge
