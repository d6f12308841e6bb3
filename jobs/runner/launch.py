"""A launch holds the options and environment with which Claude Code is started for a job."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from claude_agent_sdk import ClaudeAgentOptions, EffortLevel
from claude_agent_sdk.types import SystemPromptPreset

from jobs.models import Job
from jobs.runner.prompt import system_prompt, unlisted_setting
from jobs.runner.shell_setup import shell_setup
from repos.claude_setup.job import ClaudeSetup
from repos.claude_setup.sources import write_private
from repos.launcher import ClaudeStart, claude_variables, inherited_environment
from repos.workspaces import Workspace

_TOOLS = ("Bash", "Read", "Write", "Edit", "NotebookEdit", "Glob", "Grep", "TodoWrite", "Agent", "TaskStop")
_WEB_TOOLS = ("WebFetch", "WebSearch")
# Its own git advice is to branch first and to commit only when asked; its memory is shared by worktrees.
_SETTINGS = {"includeGitInstructions": False, "autoMemoryEnabled": False}
_SWITCHES = {
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
    "CLAUDE_CODE_ENABLE_TASKS": "false",  # Otherwise TodoWrite is dropped from the tools without a word.
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}
_SHELL_FILE = "CLAUDE_ENV_FILE"
_UNLESS_SET = {"CLAUDE_CODE_MAX_RETRIES": "5"}
_READ_BUFFER_BYTES = 256 * 1024 * 1024
_FOR_OUR_DATABASE = "PG"


def clear_environment() -> None:
    """Removes the service's variables, since the SDK hands Claude Code all of this process's."""
    allowed = {*inherited_environment(), "TZ"}
    for name in [name for name in os.environ if name not in allowed]:
        if not name.startswith(_FOR_OUR_DATABASE):
            del os.environ[name]


@dataclass(frozen=True)
class Launch:
    """A Claude Code that is still open may serve another Run only if that Run's launch is equal."""

    start: ClaudeStart
    setup: ClaudeSetup
    cwd: Path
    cwd_inode: int
    prompt: str
    prompt_file: Path | None
    """If set, it holds the prompt with instruction files added, which may not fit on a command line."""
    shell_file: Path
    session_records: Path | None
    model: str
    effort: str
    web: bool
    auto_mode: bool
    trusts_repo: bool
    default_seconds: float
    max_seconds: float

    @classmethod
    def of(cls, job: Job, workspace: Workspace) -> "Launch":
        repo = workspace.context.settings
        setup = ClaudeSetup.prepare(workspace.context, workspace.path)
        prompt, extra = system_prompt(job, workspace), setup.instructions.at_start()
        prompt_file = write_private(workspace.context, "prompt", f"{prompt}\n\n{extra}") if extra else None
        launcher = workspace.launcher()
        owners_file = {**repo.env, **claude_variables()}.get(_SHELL_FILE, "")
        shell_file = write_private(
            workspace.context, "shell", shell_setup(launcher.session_records, owners_file)
        )
        return cls(
            start=launcher.claude(*setup.readable, shell_file, *filter(None, [prompt_file])),
            shell_file=shell_file,
            session_records=launcher.session_records,
            setup=setup,
            cwd=workspace.path,
            cwd_inode=workspace.path.stat().st_ino,
            prompt=prompt,
            prompt_file=prompt_file,
            model=job.model or repo.model,
            effort=job.effort or repo.effort,
            web=repo.web,
            auto_mode=unlisted_setting(workspace) == "auto",
            trusts_repo=repo.trust_repo_settings,
            default_seconds=min(repo.bash_default_minutes, repo.bash_max_minutes) * 60,
            max_seconds=repo.bash_max_minutes * 60,
        )

    def transcript(self, session_id: str) -> Path | None:
        return next(self.start.config_folder.glob(f"projects/*/{session_id}.jsonl"), None)

    def options(self, session_id: str, *, resume: bool) -> ClaudeAgentOptions:
        return ClaudeAgentOptions(
            cli_path=self.start.executable,
            cwd=self.cwd,
            env=self._environment(),
            session_id=None if resume else session_id,
            resume=session_id if resume else None,
            model=self.model or None,
            effort=cast(EffortLevel, self.effort) or None,
            system_prompt=self._system_prompt(),
            verbatim_prompts=True,
            tools=self._tools(),
            plugins=[{"type": "local", "path": str(folder)} for folder in self.setup.plugin_folders],
            permission_mode="auto" if self.auto_mode else "default",
            ask_when_auto_mode_cannot_check=self.auto_mode,
            settings=json.dumps(self._settings()),
            setting_sources=["project"] if self.trusts_repo else [],
            # With no setting sources, this is what brings CLAUDE.md back.
            add_dirs=[] if self.trusts_repo else [self.cwd],
            strict_mcp_config=True,
            extra_args=self._flags(),
            max_buffer_size=_READ_BUFFER_BYTES,
        )

    def _flags(self) -> dict[str, str | None]:
        # The echo of a message is the only early sign that a turn has taken it in.
        flags: dict[str, str | None] = {"replay-user-messages": None}
        if self.trusts_repo and (servers := self.cwd / ".mcp.json").is_file():
            flags["mcp-config"] = str(servers)
        if self.setup.servers_file:
            flags[f"mcp-config={self.setup.servers_file}"] = None
        if self.prompt_file:
            flags["append-system-prompt-file"] = str(self.prompt_file)
        return flags

    def _system_prompt(self) -> SystemPromptPreset:
        # With a snapshot, a resumed session would keep the rules that it began with.
        preset: SystemPromptPreset = {"type": "preset", "preset": "claude_code", "snapshot": False}
        return preset if self.prompt_file else {**preset, "append": self.prompt}

    def _tools(self) -> list[str]:
        web = [name for name in _WEB_TOOLS if self.web or self.setup.allow.covers([name])]
        has_skills = any(entry.kind != "agents" for entry in self.setup.entries)
        return [*_TOOLS, *web, *(["Skill"] if has_skills else [])]

    def _settings(self) -> dict[str, object]:
        return {
            **_SETTINGS,
            # A skill's inline shell and a file's hooks would run unseen by the policy. Ours are not affected.
            "disableSkillShellExecution": True,
            **({} if self.trusts_repo else {"disableAllHooks": True}),
            # With these, Grep and Glob leave the denied files out of what they find.
            "permissions": {"deny": self.setup.deny.absolute_read_rules()},
        }

    def _environment(self) -> dict[str, str]:
        return {
            **{name: "" for name in os.environ if name.startswith(_FOR_OUR_DATABASE)},
            **_UNLESS_SET,
            **self.start.environment,
            **_SWITCHES,
            _SHELL_FILE: str(self.shell_file),
            "BASH_DEFAULT_TIMEOUT_MS": str(max(1, round(self.default_seconds * 1000))),
            "BASH_MAX_TIMEOUT_MS": str(max(1, round(self.max_seconds * 1000))),
        }
