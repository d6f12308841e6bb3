"""Registers and changes repos. The file, the commands, grants and the admin share one validation."""

from repos.config.file import changed_files, export_config, import_config
from repos.config.path_checks import checkout_problem
from repos.config.problems import problems_of
from repos.config.saving import add_repo, offered_presets, save_defaults, save_detected, save_repo
from repos.config.warnings import named_warnings, warnings_of

__all__ = [
    "add_repo",
    "changed_files",
    "checkout_problem",
    "export_config",
    "import_config",
    "named_warnings",
    "offered_presets",
    "problems_of",
    "save_defaults",
    "save_detected",
    "save_repo",
    "warnings_of",
]
