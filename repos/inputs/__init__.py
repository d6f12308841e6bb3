"""This package checks a job's input patterns and finds their files."""
