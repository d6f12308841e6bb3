from ccbridge import moved  # noqa: F401 (importing it makes the old module names work)

__version__ = "0.1.0"
