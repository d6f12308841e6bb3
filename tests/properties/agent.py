"""Plays one attempt of a job: random commands, the owner's edits between them, and some ending."""

import os
import shlex
from pathlib import Path

from jobs.runner.claude import Exited
from tests.properties.stand_in import RunnerKilled

FILE_COMMANDS = {
    "echo {text} > {path}": 5,
    "rm -rf {path}; mkdir -p {folder}; echo {text} > {path}": 4,
    "echo {text} >> {path}": 1,
    "rm -rf {path}": 3,
    "rm -rf {folder_below_root}": 2,
    "mv -f {path} {other}": 2,
    "cp -p {path} {other}": 1,
    "chmod +x {path}": 1,
    "rm -rf {path}; ln -s src {path}": 1,
    "rm -rf {path}; mkdir -p {path}; echo {text} > {path}/inner": 1,
    # The size and the mtime stay as they were.
    "cp -p {path} {spare} && tr a-z A-Z < {spare} > {path} && touch -r {spare} {path}": 2,
}
GIT_COMMANDS = {
    "echo {text} > {path}; git add -f {path}; git commit -qm Work {path}": 6,
    "git add -A; git commit -qm Everything": 3,
    "git add -f {path}; git commit -qm Take {path}": 2,
    "git rm -rqf {path}; git commit -qm Remove": 1,
    "git rm -rq --cached {path}; git commit -qm Untrack": 1,
    "echo > .gitignore; git commit -qm Unignore .gitignore": 1,
    "git reset -q --hard": 1,
    "git reset -q": 0.5,
    "git clean -qffdx": 1,
    "git stash -qu; git stash drop -q": 0.5,
}


class Agent:
    def __init__(self, world, job, claude):
        self.world, self.job, self.claude, self.random = world, job, claude, world.random
        self.workspace = claude.launch.cwd
        self.older = list(world.oracle.contents)
        self.scratch = self.job.workspace().context.scratch
        reported = {self.workspace / name for name in world.api.reported_unprotected(job.pk)}
        self.unprotected = [each for each in self.older if each.path in reported and each.is_on_disk]
        for content in self.unprotected:  # If the job commits it, only git has it from then on.
            content.may_be_in_git = True
        self.touched = []

    def play(self):
        yield from self.claude.begin()
        for _ in range(self.random.randint(1, 4)):
            if self.random.random() < 0.3:
                self.world.owner.edit()
            yield from self._call()
        if self.random.random() < 0.2:
            self.world.owner.edit()
        endings = {self._report: 14, self._cancel: 1, self._die: 1, self._kill_runner: 2}
        yield from self.world.pick(endings)()

    def _call(self, *, is_cut_off=False):
        command = shown = self._some_command()
        # The policy cannot see into a script, as it cannot into any program.
        if is_script := self.random.random() < 0.85:
            script = self.scratch / "step.sh"
            script.write_bytes(os.fsencode(command))
            command = f"sh {script}"
        else:
            command = os.fsencode(command).decode(errors="replace")
        call_id, may_run = yield from self.claude.ask_to_run(command)
        assert may_run or not is_script, self.job.denials.last().reason
        self.world.note(f"  it {'runs' if may_run else 'is refused'}", shown)
        if may_run:
            with self.world.oracle.excusing(self._is_unprotected):
                self.claude.run(command)
        if not is_cut_off:
            yield from self.claude.end_call(call_id)

    def _is_unprotected(self, content):
        """Applies the exceptions that docs/checkpoints.md makes for a job's own commands."""
        is_in_own_folder = self.job.mode != "direct" and content.path.is_relative_to(self.workspace)
        return content not in self.older or content in self.unprotected or is_in_own_folder

    def _some_command(self):
        own = Path("out" if self.job.mode == "staged" else ".")
        root = self.world.pick({own: 3, self.world.extra: 1 if self.job.mode == "direct" else 2})
        has_git = root == Path() and self.random.random() < 0.45
        name = self.world.some_name()
        self.touched.append(root / name)
        words = {
            "path": root / name,
            "other": root / self.world.some_name(),
            "folder": (root / name).parent,
            "folder_below_root": root / name.partition("/")[0],
            "spare": self.scratch / "spare",
        }
        quoted = {key: shlex.quote(os.path.join(".", path)) for key, path in words.items()}  # noqa: PTH118
        template = self.world.pick(GIT_COMMANDS if has_git else FILE_COMMANDS)
        return template.format(text=f"job-{self.random.randrange(10**9)}", **quoted)

    def _report(self):
        listed = "".join(f"- `{path}`\n" for path in self.touched if str(path).isprintable())
        report = self.world.pick({"Done.": 1, f"## Artifacts to review\n{listed}": 1})
        if self.job.mode == "worktree" and self.random.random() < 0.7:
            command = f"echo {self.random.random()} > work-{self.job.pk}; git add -A; git commit -qm Rest"
            call_id, may_run = yield from self.claude.ask_to_run(command)
            if may_run:
                self.world.note("  it runs", command)
                self.claude.run(command)
            yield from self.claude.end_call(call_id)
        if not (yield from self.claude.may_stop(report)) and self.random.random() < 0.3:
            yield from self._call()
        self.world.note("  it reports")
        yield from self.claude.end_turn(report)

    def _cancel(self):
        self.world.act(self.job.pk, "cancel")
        assert self.claude.interrupted.wait(60)
        yield from self.claude.end_turn("")

    def _die(self):
        yield from self._call(is_cut_off=self.random.random() < 0.5)
        self.world.note("  Claude Code dies")
        yield Exited("It was killed.", was_killed=True)

    def _kill_runner(self):
        yield from self._call(is_cut_off=self.random.random() < 0.5)
        raise RunnerKilled
