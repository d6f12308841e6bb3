"""Chooses a repo's presets and commands from its files and from the programs that are installed."""

from repos.detection.choices import apply_detected

__all__ = ["apply_detected"]
