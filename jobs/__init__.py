import ccbridge.moved  # noqa: F401 (importing it makes the old module names work)
