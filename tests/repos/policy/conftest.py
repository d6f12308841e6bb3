from dataclasses import replace

import pytest

from repos.policy import Rules, judge_command, judge_tool

FOLDERS = {
    "root": "work/app",
    "extra": "home/audio",
    "readonly": "home/audio/originals",
    "outside": "elsewhere",
    "data": "home/bridge",
    "scratch": "home/bridge/jobs/1/scratch",
    "home": "home",
}
FILES = (
    "{root}/a.txt {root}/old.py {root}/docs/guide.md {root}/scripts/render.py {root}/takes/1.wav"
    " {root}/.git/config {root}/state/human-queue.md {readonly}/guest.wav {readonly}/notes.txt"
    " {extra}/out/mix.wav {outside}/a.txt {data}/claude.env {scratch}/t.txt {home}/.ssh/id"
)
LINKS = {"to-originals": "readonly", "to-outside": "outside", "to-data": "data", "scripts/out": "outside"}


class Machine:
    """Holds a workspace with every kind of folder around it. Lines name them as `{root}`, `{extra}` …"""

    def __init__(self, base):
        self.folders = {name: base / path for name, path in FOLDERS.items()}
        self.root = self.folders["root"]
        for name in FILES.split():
            self.path(name).parent.mkdir(parents=True, exist_ok=True)
            self.path(name).touch()
        for link, target in LINKS.items():
            (self.root / link).symlink_to(self.folders[target])

    def fill(self, text):
        for name, folder in self.folders.items():
            text = text.replace(f"{{{name}}}", str(folder))
        return text

    def path(self, text):
        return self.root / self.fill(text)

    def rules(self, mode="worktree", **changes):
        rules = Rules(
            mode=mode,
            workspace=self.root,
            data_folder=self.folders["data"],
            home=self.folders["home"],
            writable=tuple(map(self.path, ["{extra}", "{scratch}", "{data}/memory.md"])),
            read_only=tuple(map(self.path, ["{readonly}", "state/human-queue.md"])),
            allow=("uv run pytest", "uv run python scripts/*", "ffmpeg", "ffprobe"),
            base_branch="main",
        )
        return replace(rules, **changes)

    def judge(self, line, mode="worktree", cwd=None, **changes):
        return judge_command(self.fill(line), self.rules(mode, **changes), cwd and self.path(cwd))

    def judge_tool(self, name, tool_input, **changes):
        filled = {key: self.fill(v) if isinstance(v, str) else v for key, v in tool_input.items()}
        return judge_tool(name, filled, self.rules(**changes))


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("policy").resolve())


@pytest.fixture(autouse=True)
def data_dir():
    """The policy reads no settings, so these tests need no data folder of their own."""
