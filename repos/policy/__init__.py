"""The command policy gives a verdict on every tool call of a job. See docs/permissions.md."""

from repos.policy.describe import describe_allowed, refusal_text
from repos.policy.presets import PRESETS, Preset, presets_for, toolchains_for
from repos.policy.shapes import least_command, shape_problem
from repos.policy.shell import judge_command
from repos.policy.tools import judge_tool
from repos.policy.verdicts import Rules, Verdict, auto_mode_route

__all__ = [
    "PRESETS",
    "Preset",
    "Rules",
    "Verdict",
    "auto_mode_route",
    "describe_allowed",
    "judge_command",
    "judge_tool",
    "least_command",
    "presets_for",
    "refusal_text",
    "shape_problem",
    "toolchains_for",
]
