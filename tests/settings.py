"""The real settings on a throwaway data folder, whatever the shell has set."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="ccbridge-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith(("CCBRIDGE_", "ANTHROPIC_", "CLAUDE"))]:
    del os.environ[_name]
os.environ.update(CCBRIDGE_HOME=_home, CCBRIDGE_TIME_ZONE="UTC")
if _url := os.environ.get("TEST_DATABASE_URL"):
    os.environ["CCBRIDGE_DATABASE_URL"] = _url

from ccbridge.settings import *  # noqa: E402, F403

if not _url:
    # A file, so that threads meet the same locks as in service.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
