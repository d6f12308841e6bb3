from jobs.admin import decisions, ledger, routines, usage  # noqa: F401
