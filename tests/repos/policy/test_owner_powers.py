"""A job does not sign as the owner, use their forge login, or put a tracked hook out of the way."""

import pytest

SIGNING = (
    "git commit -S -m x; git commit -aSm x; git commit -SKEY -m x; git commit --gpg-sign=KEY -m x;"
    " git commit --gpg -m x; git merge -S main; git merge -qS main; git revert -sS HEAD; git pull -S;"
    " git cherry-pick -xS HEAD; git am -mS a.txt; git am -uS a.txt; git tag -s v1; git tag -asm x v1;"
    " git tag --sig v1; git tag -u KEY v1; git tag --local-user=KEY v1"
)
FORGE = (
    "gh auth token; gh auth status -t; gh auth status --show-token; gh auth git-credential get;"
    " gh config get -h host oauth_token; git credential fill; git credential-store get;"
    " git-credential-cache get; gh pr create --fill; gh pr new; gh pr merge 1; gh -R a/b pr merge;"
    " gh pr --repo a/b merge; gh pr create --title --help; gh repo sync; gh repo create a --push;"
    " gh release create v1; gh api -X PUT repos/a/b/pulls/1/merge; gh api repos/a/b/pulls -f head=x;"
    " gh api graphql -f 'query=mutation{mergePullRequest}'; uv run gh pr merge; timeout 5 ./gh auth token;"
    " glab mr merge 1; uv run glab mr create; glab config get token"
)
HOOK_REMOVALS = (
    "mv .husky/pre-commit x; rm .husky/pre-commit; cd .husky && unlink pre-push; git rm .husky/pre-commit;"
    " git rm -r .husky; git mv .husky/pre-commit x; > .husky/pre-commit; : > .husky/pre-commit;"
    " echo -n '' > .husky/pre-commit; cat /dev/null > .husky/pre-commit; cp /dev/null .husky/pre-commit;"
    " ln -sf ../a.txt .husky/pre-commit; truncate -s 0 .husky/pre-commit; rm .githooks/pre-commit"
)
ORDINARY = (
    "git commit -sm -S; git commit -mSign; git commit --no-gpg-sign -m x; git merge -Xsubtree=Src main;"
    " git log -Sword; git tag --sort=refname; git commit -h; git credential --help; gh pr merge --help;"
    " gh auth token --help; echo 'npm test' >> .husky/pre-commit; echo >> .husky/pre-commit;"
    " sed -i s/a/b/ .husky/pre-commit; cp a.txt .husky/pre-commit; git restore .husky/pre-commit;"
    " (echo a && echo b) > .husky/pre-commit; rm .husky/pre-commit.bak; : > a.txt"
)
READING = (
    "gh pr view 1; gh pr list --search merge; gh auth status; gh api repos/a/b/pulls; glab mr view 1;"
    " gh api -X GET repos/a/b/pulls -f state=open; gh api repos/a/b/pulls/1/comments -f body=x"
)


@pytest.mark.parametrize("line", f"{SIGNING}; {FORGE}".split("; "))
def test_nothing_opens_the_owners_key_or_forge_login(machine, line):
    for allow in ((), ("git *", "gh", "glab", "uv *"), ("preset:python",)):
        assert machine.judge(line, allow=allow).kind == "never"


@pytest.mark.parametrize("line", f"{HOOK_REMOVALS}; {READING}".split("; "))
def test_removing_a_tracked_hook_and_reading_the_forge_are_unlisted(machine, line):
    assert machine.judge(line, allow=("preset:node",)).kind == "unlisted"


@pytest.mark.parametrize("line", ORDINARY.split("; "))
def test_ordinary_work_that_looks_alike_is_allowed(machine, line):
    assert machine.judge(line).kind == "allow"


def test_a_shape_opens_a_forge_command_only_if_it_can_be_seen(machine):
    assert machine.judge("gh pr view $(cat a.txt)", allow=("gh",)).kind == "allow"
    assert machine.judge("gh pr $(cat a.txt)", allow=("gh",)).kind == "unlisted"
