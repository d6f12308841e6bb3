"""Groups the settings into sections and gives each its help text."""

from django.utils.translation import gettext_lazy as _

from ccbridge.ui.pages import Section

SECTIONS = (
    Section(
        "repo", _("Where jobs work"), ("name", "machine", "path", "mode", "base_branch", "model", "effort")
    ),
    Section(
        "commands",
        _("Commands"),
        ("allow", "unlisted"),
        note=_("Reading, writing in the workspace and everyday git are always allowed."),
    ),
    Section("folders", _("Other folders"), ("extra_paths", "read_only_paths")),
    Section(
        "limits",
        _("Time and budget"),
        (
            "bash_default_minutes",
            "bash_max_minutes",
            "wall_clock_minutes",
            "daily_budget_usd",
            "checkpoint_gb",
        ),
    ),
    Section(
        "work",
        _("Before and after a job"),
        ("setup", "copy_files", "inputs", "check_command", "preview", "land", "forge", "auto_push"),
        folded=True,
    ),
    Section(
        "environment",
        _("Environment and web"),
        ("env", "env_pass", "web", "use_my_setup", "mcp_servers", "trust_repo_settings"),
        folded=True,
    ),
    Section(
        "sandbox",
        _("Sandbox"),
        ("sandbox", "sandbox_read", "sandbox_write", "sandbox_enable", "sandbox_profile"),
        folded=True,
    ),
    Section(
        "requests",
        _("Requests and routines"),
        ("daily_request_limit", "human_queue", "memory_file"),
        folded=True,
    ),
    Section(
        "notifications",
        _("Notifications"),
        ("notify_decision", "notify_done", "notify_failed", "notify_held"),
        folded=True,
    ),
)

HELP = {
    "name": _("What you and your chat call it, such as album."),
    "machine": _("The one that has the checkout. Its jobs run there."),
    "path": _("The checkout on the machine where cc-bridge runs, such as ~/code/app."),
    "mode": _(
        "Worktree: a copy of its own, which you merge. Direct: your checkout itself, with its ignored files. "
        "Staged: copies of the inputs and nothing else."
    ),
    "base_branch": _("Where jobs start and are merged. If empty, the branch checked out at the time."),
    "model": _("Such as sonnet or opus. If empty, Claude Code chooses."),
    "effort": _("How hard the model thinks. More is slower and costs more."),
    "allow": _(
        "One a line: a command's leading words, such as “npm test”. A * matches within a word, as in "
        "“uv run python scripts/*”. “preset:python” allows a whole toolchain."
    ),
    "unlisted": _("What happens to a command that is not allowed. A push or a hard reset never runs."),
    "extra_paths": _("One folder a line. Jobs may read and write there."),
    "read_only_paths": _("One folder a line, such as your originals. Jobs may only read there."),
    "bash_default_minutes": _("For a command that asks for no limit of its own."),
    "bash_max_minutes": _("The most that a command may ask for. Raise it for long renders."),
    "wall_clock_minutes": _("Past this the job stops; a reply resumes it. Waiting for you does not count."),
    "daily_budget_usd": _("An estimate at API prices. Past it, jobs wait for tomorrow. If empty, no limit."),
    "checkpoint_gb": _("Files outside git are copied before each run, up to this much. 0 turns that off."),
    "setup": _("Runs once in a new worktree, such as “uv sync”."),
    "copy_files": _("One a line: ignored files that a new worktree needs, such as .env."),
    "inputs": _(
        "One path or pattern a line. They are checked before a job starts; a staged job gets copies."
    ),
    "check_command": _("Runs after new commits, such as “npm test”. It must pass before a merge."),
    "preview": _("Serves a job's folder on 127.0.0.1:$PORT, so that you can open it from the job's page."),
    "land": _("Choose pull request if the base branch is protected, or if others review the work."),
    "forge": _("What the remote runs. Needed for pull requests anywhere but on github.com."),
    "auto_push": _("Pushes the base branch after a merge or a note, never by force."),
    "env": _("One NAME=value a line."),
    "env_pass": _("One name a line: variables that jobs take over from the service."),
    "web": _("Lets jobs search the web and fetch pages."),
    "use_my_setup": _("Gives jobs your own CLAUDE.md, skills, commands and subagents, from ~/.claude."),
    "mcp_servers": _("One name a line: servers of your own Claude Code that jobs may use."),
    "trust_repo_settings": _(
        "Uses the repo's own Claude Code hooks, MCP servers and env. They can run anything."
    ),
    "sandbox": _("The system confines each job to its folders. Needs a key or token in claude.env."),
    "sandbox_read": _("One folder a line that a sandboxed job may read, such as ~/.cargo/bin."),
    "sandbox_write": _("One folder a line that a sandboxed job may write, such as ~/.cache/uv."),
    "sandbox_enable": _("On macOS: one Agent Safehouse feature a line."),
    "sandbox_profile": _("On macOS: a file of sandbox rules to append."),
    "daily_request_limit": _("How many new things that only a person can do jobs may ask of you in a day."),
    "human_queue": _(
        "Where those requests are kept, such as state/human-queue.md. If empty, in the data folder."
    ),
    "memory_file": _("What one run of a routine leaves for the next. If empty, in the data folder."),
}
