"""Notifications are stored in an outbox, then delivered by a background task."""
