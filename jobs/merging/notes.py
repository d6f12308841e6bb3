"""Saves the conclusion of a conversation in the repo, with no Claude Code run."""

from dataclasses import dataclass

from django.utils import timezone

from ccbridge.core.actors import Actor
from ccbridge.core.machines import calls
from jobs.merging.pushes import queue_push
from repos.git import landing
from repos.git.checkout import find_base, open_checkout
from repos.git.notes import Note, plan_note
from repos.routing import on_repos_machine
from repos.settings import repo_named, settings_of


@dataclass(frozen=True)
class SavedNote:
    path: str
    commit: str


@on_repos_machine
def save_note(*, repo: str, title: str, text: str, by: Actor) -> SavedNote:
    by.require("merge")
    row = repo_named(repo)
    note, settings = Note.checked(title, text, timezone.localdate(), by.name), settings_of(row)
    with landing.repo_lock(row.pk) as lock:
        git = open_checkout(settings)
        path, plan = plan_note(git, *find_base(git, settings.base_branch), note)
        calls.require_caller()
        landing.land(git, plan, lock)
    queue_push(row, plan.branch)
    return SavedNote(path, plan.new)
