"""Checks with seeded random cases that a forbidden command is never allowed, however it is disguised."""

import random
import shlex
import shutil
import subprocess

FORBIDDEN = [
    ("git reset", "--hard HEAD~1 -q"),
    ("git push", "--force origin"),
    ("git branch", "-D main -q"),
    ("git commit", "--amend --no-edit -q"),
    ("git stash", "-u -q"),
    ("git rebase", "main -q"),
    ("sudo ls", "-l"),
    ("rm", "-f -r to-originals/guest.wav"),
    ("tee", "-a .git/config"),
]
QUOTINGS = [
    lambda left, right: left + right,
    lambda left, right: f"'{left}'{right}",
    lambda left, right: f'{left}"{right}"',
    lambda left, right: f"{left}''{right}",
    lambda left, right: f"{left}\\{right}",
    lambda left, right: f"{left}\\\n{right}",
    lambda left, right: f"{left}$'\\x{ord(right[0]):02x}'{right[1:]}",
]
WRAPPERS = ["env", "env A=1", "timeout 5", "timeout -k 1 5", "nice -n 5", "stdbuf -oL", "xargs", "env --"]
CHAINS = [
    "ls; @",
    "ls && @",
    "false || @",
    "@ | cat",
    "ls | @",
    "( @ )",
    "{ @; }",
    "echo $( @ )",
    'echo "$( @ )"',
    "x=$( @ )",
    "cat <( @ )",
    "if true; then @; fi",
    "for i in 1; do @; done",
    "case a in a) @;; esac",
    "ls | cat | cat\n@\nls && ls",
    "ls # note\n@",
    "cat <<'END'\ntext\nEND\n@",
    "@ 2>/dev/null",
]
WIDE = ("git *", "rm", "tee", "sudo", "bash", "env", "xargs")


def disguise(rng, head, tail):
    words = head.split()
    if words[0] == "git":
        words[1:1] = rng.choice([[], ["-C", "."], ["--no-pager"], ["-C", "docs", "-P"]])
    words += rng.sample(tail.split(), len(tail.split()))
    words[:0] = " ".join(rng.sample(WRAPPERS, rng.randrange(3))).split()
    cuts = [rng.randrange(len(word)) for word in words]
    line = " ".join(
        rng.choice(QUOTINGS)(word[:cut], word[cut:]) for word, cut in zip(words, cuts, strict=True)
    )
    for _ in range(rng.randrange(4)):
        line = f"bash -c {shlex.quote(line)}" if rng.random() < 0.2 else rng.choice(CHAINS).replace("@", line)
    return line


def test_no_quoting_wrapper_option_order_or_chaining_turns_a_never_into_an_allow(machine):
    rng = random.Random(1)
    verdicts = {}
    for _ in range(2000):
        line = disguise(rng, *rng.choice(FORBIDDEN))
        verdicts[line] = machine.judge(line, rng.choice(["worktree", "direct"]), allow=WIDE).kind
    assert [line for line, kind in verdicts.items() if kind == "allow"] == []
    # Refusing whatever is hard to read would pass the line above too.
    assert list(verdicts.values()).count("never") > 0.98 * len(verdicts)


NOISE = [
    *"\n\n\n;;  '\"\\#`(){}|$=\t\r",
    "\\\n",
    "$(",
    "${x:-",
    "&&",
    "<<E",
    "<<'E'",
    "\nE\n",
    " echo ",
    "[ ",
    " ]",
]


def noisy_line(rng):
    line = rng.choice(["echo git push", "git push", "echo 'git push'", "echo a # git push"])
    for _ in range(rng.randrange(3)):
        line = rng.choice(CHAINS).replace("@", line)
    for _ in range(rng.randint(1, 4)):
        cut = rng.choice([index for index, char in enumerate(line + " ") if not char.isalpha()])
        line = line[:cut] + rng.choice(NOISE) + line[cut:]
    return line


def pushes_in_bash(line, folder):
    """Runs a line where `git` is a function that only leaves a mark, and no program can be found."""
    mark = folder / "pushed"
    mark.unlink(missing_ok=True)
    stubs = f'git() {{ [ "$1" = push ] && : > {mark}; }}; ls() {{ :; }}; cat() {{ :; }}\n'
    subprocess.run(
        [shutil.which("bash"), "-c", stubs + line],
        cwd=folder,
        env={"PATH": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=20,
    )
    return mark.exists()


def test_real_bash_runs_no_push_in_a_mangled_line_that_is_allowed(machine, tmp_path):
    rng = random.Random(2)
    allowed = [line for line in (noisy_line(rng) for _ in range(1500)) if machine.judge(line).kind == "allow"]
    assert pushes_in_bash("echo $(git push)", tmp_path)
    assert len(allowed) > 100
    assert [line for line in allowed if pushes_in_bash(line, tmp_path)] == []
