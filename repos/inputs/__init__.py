"""This package checks a job's input patterns, finds their files and copies them for a staged job."""
