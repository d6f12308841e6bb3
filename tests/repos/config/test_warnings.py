"""Settings that are saved although they cannot work."""

import pytest
from django.core.management import call_command

from repos.config import warnings_of
from repos.models import Repo
from repos.policy import PRESETS
from repos.settings import settings_of
from tests.support.forms import form_of
from tests.support.helpers import git

NEVER = [
    *("git push", "git push *", "git push*", "git　push origin main", "/usr/bin/git push", "git rebase"),
    *(
        "git reset --hard",
        "git commit --amend",
        "git commit --no-verify",
        "git branch -D",
        "sudo",
        "sudo apt",
    ),
    *("uv run git push", "timeout 5 git push", "nohup", "gh pr merge", "gh auth token"),
]
USEFUL = [
    *(
        "git",
        "git *",
        "git fetch",
        "git pull",
        "git tag",
        "git re*",
        "git config",
        "git remote",
        "git submodule",
    ),
    *("gh", "gh pr view", "rm", "rm -rf build/*", "rm -rf ./*", "uv run python scripts/*", "docker", "bash"),
    *("./scripts/push", "make push", "find", "cp", "env", "xargs", "chmod +x"),
    *(shape for preset in PRESETS for shape in preset.shapes),
]


@pytest.mark.parametrize("mode", ["worktree", "direct"])
def test_only_a_shape_that_allows_nothing_is_named(make_repo, mode):
    warnings = warnings_of(settings_of(make_repo(mode=mode, allow=USEFUL + NEVER)))

    assert [each.split("“")[1].split("”")[0] for each in warnings] == NEVER


def test_the_pages_and_both_commands_warn_alike(owner, make_repo, tmp_path):
    repo, file = make_repo(), tmp_path / "config.toml"
    page, defaults = f"/admin/repos/repo/{repo.pk}/change/", "/admin/repos/repodefaults/"
    file.write_text('[repos.app]\nbase_branch = "develop"\nallow = ["git push"]\n')

    def saved(url, **edits):
        return owner.post(url, {**form_of(owner.get(url)), **edits}, follow=True).text

    outputs = [call_command("import_config", file), call_command("add_repo", repo.path)]
    for url in (page, defaults):
        Repo.objects.update(base_branch="", allow=[])
        outputs.append(saved(url, base_branch="develop", allow="git push"))
    file.write_text("[defaults]\nweb = true\n")
    outputs.append(call_command("import_config", file))

    for output in outputs:
        assert (output.count("has no local branch develop"), output.count("never run “git push”")) == (1, 1)
    git(repo.path, "branch", "develop")
    assert "has no local branch" not in owner.get(page).text
