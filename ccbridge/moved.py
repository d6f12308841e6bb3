"""Modules that have moved can still be imported under their old names.

Programs use those names, and databases hold some of them in schedules and queued tasks.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# A package's entry also covers the modules in it.
MOVED = {
    "artifacts.keeping": "artifacts.collection",
    "artifacts.opening": "artifacts.safe_open",
    "ccbridge.core.admin": "ccbridge.web.admin.tokens",
    "ccbridge.core.admin_cards": "ccbridge.ui.cards",
    "ccbridge.core.admin_fields": "ccbridge.ui.fields",
    "ccbridge.core.admin_pages": "ccbridge.ui.pages",
    "ccbridge.core.admin_taps": "ccbridge.ui.actions",
    "ccbridge.core.chores": "ccbridge.core.tasks",
    "ccbridge.core.delivery": "ccbridge.core.notifications.delivery",
    "ccbridge.core.notify": "ccbridge.core.notifications.outbox",
    "ccbridge.core.receipts": "ccbridge.core.idempotency",
    "ccbridge.web.bodies": "ccbridge.web.asgi.bodies",
    "ccbridge.web.callers": "ccbridge.web.asgi.callers",
    "ccbridge.web.demo": "ccbridge.demo",
    "ccbridge.web.gateway": "ccbridge.web.asgi.gateway",
    "ccbridge.web.mcp.toolbox": "ccbridge.web.mcp.registry",
    "ccbridge.web.ops": "ccbridge.ops",
    "ccbridge.web.repo_admin": "ccbridge.web.admin.repos",
    "ccbridge.web.service": "ccbridge.supervisor",
    "ccbridge.web.sockets": "ccbridge.web.asgi.sockets",
    "ccbridge.web.taps": "ccbridge.web.actions",
    "ccbridge.web.threads": "ccbridge.web.asgi.threads",
    "ccbridge.web.waiting": "ccbridge.web.asgi.waiting",
    "jobs.attachments": "jobs.services.attachments",
    "jobs.attention": "jobs.services.unread",
    "jobs.cleanup": "jobs.services.cleanup",
    "jobs.control": "jobs.services.control",
    "jobs.conversation": "jobs.services.replies",
    "jobs.decisions": "jobs.services.decisions",
    "jobs.deletion": "jobs.services.deletion",
    "jobs.endings": "jobs.queue.endings",
    "jobs.following": "jobs.services.tail",
    "jobs.human": "jobs.human_queue",
    "jobs.human_queue.asking": "jobs.human_queue.requests",
    "jobs.human_queue.spelling": "jobs.human_queue.markers",
    "jobs.human_queue.telling": "jobs.human_queue.prompt",
    "jobs.inbound": "jobs.services.messages",
    "jobs.ledger": "jobs.services.ledger",
    "jobs.queue.health": "ccbridge.core.health",
    "jobs.reading": "jobs.services.reading",
    "jobs.routines": "jobs.services.routines",
    "jobs.runner.dialogue": "jobs.runner.turn_loop",
    "jobs.runner.gate": "jobs.runner.permissions",
    "jobs.runner.journal": "jobs.runner.event_log",
    "jobs.runner.mail": "jobs.runner.delivery",
    "jobs.runner.review": "jobs.runner.stop_hook",
    "jobs.runner.watch": "jobs.runner.watchdog",
    "jobs.submit": "jobs.services.submit",
    "jobs.usage": "jobs.services.usage",
    "repos.checkout": "repos.git.checkout",
    "repos.claude_md": "repos.services.claude_md",
    "repos.config.places": "repos.config.path_checks",
    "repos.files": "repos.git.files",
    "repos.grants": "repos.services.grants",
    "repos.history": "repos.git.history",
    "repos.input_search": "repos.inputs.search",
    "repos.landing": "repos.git.landing",
    "repos.nofollow": "ccbridge.core.nofollow",
    "repos.notes": "repos.git.notes",
    "repos.policy.places": "repos.policy.paths",
    "repos.pushing": "repos.git.pushing",
    "repos.reading": "repos.services.reading",
    "repos.sandbox.describe": "repos.services.sandbox_policy",
    "repos.sandbox.lending": "repos.sandbox.alternates",
    "repos.site": "repos.context",
    "repos.spelling": "ccbridge.core.unicode_paths",
    "repos.takeback": "repos.git.rollback",
    "repos.trees": "repos.git.trees",
    "repos.trial": "repos.services.dry_run",
    "repos.workspaces.births": "repos.workspaces.file_times",
    "repos.workspaces.furnishing": "repos.workspaces.provisioning",
}


def current_name(name: str) -> str:
    """Returns the dotted name by which a module, or something in one, is known now."""
    prefix = name
    while prefix and prefix not in MOVED:
        prefix = prefix.rpartition(".")[0]
    return current_name(MOVED[prefix] + name.removeprefix(prefix)) if prefix else name


class _MovedImporter:
    """Answers an import of an old name with the very module that has the new one."""

    def find_spec(self, name: str, *_where: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if current_name(name) != name else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(current_name(module.__name__))


sys.meta_path.insert(0, _MovedImporter())
