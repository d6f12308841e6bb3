"""Chooses a repo's presets and commands from its files and from the programs that are installed."""

from repos.detection.choices import apply_detected
from repos.detection.home_toolchains import HiddenToolchains, hidden_toolchains

__all__ = ["HiddenToolchains", "apply_detected", "hidden_toolchains"]
