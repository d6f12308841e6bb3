"""The REST routes of jobs, decisions and the queue."""
