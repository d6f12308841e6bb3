"""Logs the owner in, by a single-use link or by a password."""
