"""Lands a job through a pull request: opens it, follows it on the forge and merges it there."""
