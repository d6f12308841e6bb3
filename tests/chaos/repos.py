"""The owner's repos, and the files of the owner's own that lie in them."""

import threading
import time

import tomli_w

from tests.support.helpers import commit, init_checkout, write

KINDS = {
    "code": {"mode": "worktree"},
    "checked": {"mode": "worktree", "check": "sleep 0.2; test -f work.sh"},
    "album": {"mode": "direct"},
    "digest": {"mode": "staged", "inputs": ["work.sh"]},
}
# It holds a lock on its folder, so that a second agent at work there leaves a trace.
WORK = """\
exec 9<.
flock -n 9 || echo "$PWD $1" >> "$OVERLAPS"
file=$1
shift
for own in "$@"; do echo overwritten > "$own"; done
sleep 0.3
{ echo "$file"; cat ../attachments/*/* in/jobs/*/* 2>/dev/null; } > "$file"
exit 0
"""


class Repo:
    def __init__(self, bridge, kind):
        self.bridge, self.kind, self.mode = bridge, kind, KINDS[kind]["mode"]
        self.name = f"{kind}-{bridge.root.name}"
        self.checkout = bridge.root / self.name
        self.committed = {"work.sh": WORK, ".gitignore": "*.wav\n", "draft.txt": "saved"}
        self.outside_git = {"draft.txt": "unsaved", "master.wav": "only copy", "idea.txt": "untracked"}
        self._committing = threading.Lock()

    def plan_own_files(self, number):
        """Returns the names of an ignored file and an unsaved one, which `create` will write."""
        take, lyrics = f"takes/{number}.wav", f"lyrics/{number}.txt"
        self.committed[lyrics] = "saved"
        self.outside_git |= {take: f"take {number}", lyrics: f"unsaved {number}"}
        return [take, lyrics]

    def create(self):
        """Makes the checkout, and returns the repo's settings."""
        write(init_checkout(self.checkout, self.committed), self.outside_git)
        env = {"OVERLAPS": str(self.bridge.root / "overlaps")}
        allow = ["sh work.sh", "sh in/work.sh"]
        return {"path": str(self.checkout), "allow": allow, "env": env, **KINDS[self.kind]}

    def move_base(self, name, patience):
        """Commits by hand. Git turns that away while a merge holds its locks."""
        deadline = time.monotonic() + patience
        with self._committing:
            while name not in self.committed:
                try:
                    commit(self.checkout, {name: name})
                    self.committed[name] = name
                except AssertionError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.3)


def register(bridge, repos):
    file = bridge.root / "repos.toml"
    file.write_text(tomli_w.dumps({"repos": {repo.name: repo.create() for repo in repos}}))
    bridge.command("import_config", file)
