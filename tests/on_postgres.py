"""`python -m tests.on_postgres ARGS` runs pytest on a throwaway PostgreSQL server."""

import os
import subprocess
import sys

from tests.support.postgres import postgres_server

with postgres_server() as url:
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *sys.argv[1:]], env={**os.environ, "TEST_DATABASE_URL": url}
    )
sys.exit(done.returncode)
