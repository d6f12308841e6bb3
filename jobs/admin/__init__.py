from jobs.admin import decisions, job, ledger, routines, usage  # noqa: F401
