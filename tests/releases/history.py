"""The releases, and their code from this repository's history."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.support.bridge import PROJECT, copy_code

RELEASED = Path(__file__).with_name("released")
RELEASES = sorted(file.stem for file in RELEASED.glob("*.txt"))
PYJSON5 = """\
import json5

Json5DecoderException = ValueError


def decode(text, maxdepth):
    return json5.loads(text)
"""


def listed(release):
    """Returns the words after each `module:name` or `command:name` in a release's list."""
    lines = map(str.split, (RELEASED / f"{release}.txt").read_text().splitlines())
    return {words[0]: words[1:] for words in lines if words}


def check_out(release, folder):
    done = subprocess.run(["git", "archive", release], cwd=PROJECT, capture_output=True)
    assert done.returncode == 0, f"Commit {release} is needed; use a full clone. {done.stderr.decode()}"
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    # The first release imports this at its start. It needs a compiler on Python 3.15, so it is not installed.
    (folder / "pyjson5.py").write_text(PYJSON5)
    return folder


def pull(folder):
    """Replaces the code in `folder` with today's. Like `git pull`, it leaves the old bytecode behind."""
    today = copy_code(folder.with_name("today"))
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_file() and "__pycache__" not in path.parts:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    shutil.copytree(today, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))


def migration_files(code):
    """Returns the content of each migration by its app and name."""
    files = [*code.glob("[!.]*/migrations/0*.py"), *code.glob("ccbridge/*/migrations/0*.py")]
    return {(file.parents[1].name, file.stem): file.read_bytes() for file in files}
