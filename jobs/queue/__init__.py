"""This package decides which jobs start, and records how their Runs end."""
