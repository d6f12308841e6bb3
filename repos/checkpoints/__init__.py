"""This package keeps what git could not bring back before a Run, and restores it afterwards."""

from repos.checkpoints.calls import Author, CallLog
from repos.checkpoints.history import ChangedFile, Record
from repos.checkpoints.job import JobCheckpoints

__all__ = ["Author", "CallLog", "ChangedFile", "JobCheckpoints", "Record"]
