"""Maintains the service: doctor, backups, the service file, logs and disk space."""
