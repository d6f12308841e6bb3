"""This module keeps a branch locked, in an open git transaction, while its checkout is updated."""

import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, BinaryIO, cast

from ccbridge.core.errors import Refusal
from repos.git.command import Git, Output


@dataclass(frozen=True)
class LockedBranch:
    git: Git
    transaction: "subprocess.Popen[bytes]"
    lock: BinaryIO

    def move_after(self, steps: Sequence[Sequence[str]], *, stdin: bytes, seconds: float) -> Output:
        """Runs the git commands, then moves the branch. One shell does it all, even if we die meanwhile."""
        pipe = cast(IO[bytes], self.transaction.stdin).fileno()
        lines = [*(shlex.join(self.git.command(*step)) for step in steps), f"echo commit >/dev/fd/{pipe}"]
        script = ["/bin/sh", "-c", " && ".join(lines)]
        output = self.git.execute(script, stdin=stdin, seconds=seconds, fds=[pipe, self.lock.fileno()])
        return _finish(self.transaction) if output.ok else output


@contextmanager
def locked_branch(git: Git, branch: str, old: str, new: str, lock: BinaryIO) -> Iterator[LockedBranch]:
    """Locks the branch, which must be at `old`. It stays there unless `move_after` succeeds."""
    with subprocess.Popen(
        git.command("update-ref", "-m", "cc-bridge", "--stdin"),
        env=git.variables(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        pass_fds=[lock.fileno()],
    ) as transaction:
        requests, answers = cast(IO[bytes], transaction.stdin), cast(IO[bytes], transaction.stdout)
        requests.write(f"start\nupdate refs/heads/{branch} {new} {old}\nprepare\n".encode())
        if b"prepare: ok\n" not in iter(answers.readline, b""):
            raise Refusal("checkout_dirty", git.failure(_finish(transaction)).detail)
        yield LockedBranch(git, transaction, lock)


def _finish(transaction: "subprocess.Popen[bytes]") -> Output:
    data, error = transaction.communicate()
    return Output(transaction.returncode, data, error.decode(errors="replace").strip())
