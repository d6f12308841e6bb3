"""Holds the REST routes of jobs, decisions and the queue."""
