"""The `permissions` rules of a repo's own Claude Code settings."""

import pytest

from repos.policy.repo_rules import RuleList
from tests.repos.policy.conftest import Machine
from tests.support.helpers import write

DENY = (
    *("Read(./.env)", "Read(./secrets/**)", "Read(**/*.pem)", "Read(~/audio/out/*.wav)", "Edit(/docs/**)"),
    *("Bash(curl:*)", "Bash(git commit --amend *)", "Bash(make deploy)", "WebFetch(domain:*.example.com)"),
    *("mcp__mail", "Agent(critic)", "not a rule(", "Read([z-a"),
)
SHAPES = ("python3", "curl", "make", "tar", "zip", "source")
REFUSED = """\
cat .env
cat ./docs/../.env
cat .e*
cat alias
head -1 < .env
sed -n p .env
awk 1 .env
cd secrets && cat a
cat deep/er/key.pem
cat {extra}/out/mix.wav
for f in .env; do cat $f; done
ls -A | xargs cat
find deep -name '*.pem' | xargs sed -n p
sh -c 'cat .env'
source .env
python3 show.py --file=.env
python3 -c "print(open('.env').read())"
grep -r KEY
grep -rn KEY deep
rg KEY deep
find . -type f -exec cat {} +
diff -r deep scripts
cp .env copy
cp -r deep {scratch}
mv .env plain
mv secrets plain
mv deep plain
ln -s .env plain
tar czf {scratch}/a.tgz .
zip -r {scratch}/a.zip deep
git show HEAD:.env
git -C deep show HEAD:./er/key.pem
git cat-file -p :secrets/a
git blame secrets/a
git add -f .env
echo x > docs/guide.md
rm -r docs
curl localhost
/usr/bin/curl localhost
timeout 5 curl localhost
git -C . commit --amend -m x
make deploy"""
ALLOWED = """\
cat a.txt docs/guide.md .env.example
echo .env >> .gitignore
git commit -m 'Stop reading .env'
grep .env a.txt
grep -r KEY scripts
grep -r --include='*.py' KEY .
grep -r --exclude=.env --exclude=alias --exclude-dir=secrets --exclude='*.pem' KEY .
find . -name '*.py' -exec cat {} +
rg KEY scripts
ls -R
cp -r takes {scratch}
make deploy-docs"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("rules").resolve())
    write(machine.root, dict.fromkeys([".env", ".env.example", "secrets/a", "deep/er/key.pem"], ""))
    (machine.root / "alias").symlink_to(".env")
    return machine


def rule_list(machine, *texts):
    return RuleList(texts, (str(machine.root),), str(machine.folders["home"]))


@pytest.mark.parametrize("line", REFUSED.splitlines())
def test_a_denied_command_or_file_is_never_allowed(machine, line):
    verdict = machine.judge(line, deny=rule_list(machine, *DENY), allow=SHAPES)
    assert (verdict.kind, "denie" in verdict.reason) == ("never", True), verdict


@pytest.mark.parametrize("line", ALLOWED.splitlines())
def test_other_work_goes_on(machine, line):
    verdict = machine.judge(line, deny=rule_list(machine, *DENY), allow=SHAPES)
    assert verdict.kind == "allow", verdict


@pytest.mark.parametrize(
    ("name", "given", "kind"),
    [
        ("Read", {"file_path": "alias"}, "never"),
        ("Grep", {"pattern": "x", "path": "secrets"}, "never"),
        ("Edit", {"file_path": ".env"}, "never"),
        ("Write", {"file_path": "docs/new.md"}, "never"),
        ("Write", {"file_path": "deep/docs/new.md"}, "allow"),
        ("WebFetch", {"url": "https://www.example.com/a"}, "never"),
        ("WebFetch", {"url": "https://example.org/a"}, "allow"),
        ("mcp__mail__send", {}, "never"),
        ("mcp__mailbox__read", {}, "allow"),
        ("Agent", {"subagent_type": "repo:critic"}, "never"),
    ],
)
def test_tools(machine, name, given, kind):
    assert (
        machine.judge_tool(name, given, deny=rule_list(machine, *DENY), web=True, trusted_mcp=True).kind
        == kind
    )


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("frob test -v", "allow"),
        ("frob testing", "unlisted"),
        ("frob lint", "allow"),
        ("frob lint --fix", "unlisted"),
        ("cat {outside}/a.txt", "allow"),
        ("touch {outside}/a.txt", "unlisted"),
        ("git push", "never"),
    ],
)
def test_allow_rules_lift_what_is_unlisted_and_no_more(machine, line, kind):
    texts = ("Bash(frob test:*)", "Bash(frob lint)", "Bash(git *)", machine.fill("Read(/{outside}/**)"))
    assert machine.judge(line, repo_allow=rule_list(machine, *texts)).kind == kind
