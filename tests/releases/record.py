"""Pins a release's interface in released/COMMIT.json: `python -m tests.releases.record COMMIT`."""

import sys
import tempfile
from pathlib import Path

from tests.releases import interface
from tests.releases.history import check_out, listed
from tests.support.bridge import Bridge


def record(release):
    with (
        tempfile.TemporaryDirectory() as folder,
        Bridge(Path(folder), check_out(release, Path(folder, "code"))) as bridge,
    ):
        code = interface.of_code(bridge, listed(release))
        interface.save(release, code | interface.of_rest(bridge) | interface.of_mcp(bridge))


if __name__ == "__main__":
    record(sys.argv[1])
