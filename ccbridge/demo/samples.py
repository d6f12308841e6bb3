"""Creates the demo's two repos: a little code, and an album with two takes and lyrics that git ignores."""

import math
import wave
from array import array
from pathlib import Path

from ccbridge.core.actors import OWNER
from repos.config import add_repo
from repos.git.command import Git

_RATE = 22050
_MELODY = (0, 4, 7, 12, 9, 7, 4, 7, 5, 9, 12, 9, 7, 4, 2, 0)
_GREETER = {"README.md": "# Greeter\n\nSays hello.\n", "greet.py": 'print("Hello")\n'}
_ALBUM = {"NOTES.md": "# Mix notes\n", ".gitignore": "takes/\nout/\nlyrics.txt\n"}
LYRICS = "The kettle sings, the window glows,\nand down the hill the morning goes.\n"


def register(root: Path) -> None:
    _make_repo(root / "greeter", _GREETER, "worktree")
    _make_repo(root / "album", _ALBUM, "direct")
    for name in ("takes", "out"):
        (root / "album" / name).mkdir()
    (root / "album/lyrics.txt").write_text(LYRICS)
    _record(root / "album/takes/bright.wav", hertz=440)
    _record(root / "album/takes/warm.wav", hertz=220)


def _make_repo(folder: Path, files: dict[str, str], mode: str) -> None:
    (folder / ".git").mkdir(parents=True)  # Our git runs only where there is one.
    for name, text in files.items():
        (folder / name).write_text(text)
    git = Git(folder)
    git.run("init", "--initial-branch=main")
    for name, value in (
        ("user.name", "Demo"),
        ("user.email", "demo@example.com"),
        ("commit.gpgSign", "false"),
    ):
        git.run("config", name, value)
    git.run("add", ".")
    git.run("commit", "--message=Start")
    add_repo(path=str(folder), mode=mode, by=OWNER)


def _record(path: Path, hertz: float) -> None:
    samples = array("h")
    for step in _MELODY:
        angle = 2 * math.pi * hertz * 2 ** (step / 12) / _RATE
        samples.extend(int(12000 * math.exp(-6 * n / _RATE) * math.sin(angle * n)) for n in range(_RATE // 2))
    with wave.open(str(path), "wb") as take:
        take.setparams((1, 2, _RATE, 0, "NONE", ""))
        take.writeframes(samples.tobytes())
