"""Scripts the steps that the demo's model takes, whatever the brief says."""

from ccbridge.demo.model import Json, ModelRequest, call, say

BRIEFS = {"greeter": "Add a farewell to the greeter.", "album": "Make a first mix of the opening track."}
_SCRIPTED = "*The demo's model is scripted: it does not read what you write.*"
_FAREWELL = ("Read the greeter", "Write a farewell", "Settle its tone")
_MIX = ("Look through the takes", "Make a first mix", "Settle the tone")
_PACE_SECONDS = 0.5


def next_step(request: ModelRequest) -> Json:
    turn = step = 0
    for message in request.messages:
        if message["role"] == "assistant":
            calls_a_tool = any(isinstance(b, dict) and b["type"] == "tool_use" for b in message["content"])
            turn, step = (turn, step + 1) if calls_a_tool else (turn + 1, 0)
    if request.mentions("This run is for planning"):
        return say(f"{_SCRIPTED}\n\nThe plan: make one small change, commit it, and report.")
    name = (request.session_id or "demo")[:4]
    steps = _album(turn) if request.mentions("the owner's own checkout") else _greeter(turn, name)
    return {**steps[min(step, len(steps) - 1)], "delay": _PACE_SECONDS}


def _bash(command: str, words: str = "") -> Json:
    return {**call("Bash", command=command), "text": words}


def _at(checklist: tuple[str, ...], done: int, step: Json) -> Json:
    """Returns the step, with the first `done` items of the checklist ticked and the next one begun."""
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(checklist)
    todos = [
        {"content": text, "activeForm": text, "status": status}
        for text, status in zip(checklist, statuses, strict=False)
    ]
    return {**step, "tools": call("TodoWrite", todos=todos)["tools"] + step["tools"]}


def _greeter(turn: int, name: str) -> list[Json]:
    file = f"farewell_{name}.py"
    if turn:
        return [
            _at(_FAREWELL, 2, _bash(f"echo 'print(\"See you soon\")' >> {file}")),
            _at(_FAREWELL, 3, _bash(f"git add {file} && git commit -m 'Make the farewell friendlier'")),
            say(f"{_SCRIPTED}\n\nThe farewell is **friendlier** now. Look at the diff, then merge."),
        ]
    return [
        _at(_FAREWELL, 0, _bash("cat README.md greet.py", "I'll look at what is here first.")),
        _at(_FAREWELL, 1, _bash(f"echo 'print(\"Goodbye\")' > {file}")),
        _bash(f"git add {file} && git commit -m 'Add a farewell'"),
        _at(_FAREWELL, 2, _bash("git push", "A job may not push, so the next command shows you a refusal.")),
        say(
            f"{_SCRIPTED}\n\nI added `{file}` and committed it.\n\n## Decisions needed\n"
            "1. How should it sound?\n   - A. Friendly (recommended)\n   - B. Formal"
        ),
    ]


def _album(turn: int) -> list[Json]:
    take = "warm" if turn % 2 else "bright"
    mix = _bash(f"cp takes/{take}.wav out/mix.wav && echo '- Mixed the {take} take' >> NOTES.md")
    commit = _bash(f"git add NOTES.md && git commit -m 'Note the {take} mix'")
    summary = f"{_SCRIPTED}\n\nThe mix uses the **{take}** take."
    artifacts = "## Artifacts to review\n- out/mix.wav"
    if turn:
        report = say(f"{summary} Compare it with the last one.\n\n{artifacts}")
        return [_at(_MIX, 2, mix), _at(_MIX, 3, commit), report]
    return [
        _at(_MIX, 0, _bash("ls -l takes", "The takes are outside git, so I work in the checkout itself.")),
        _at(_MIX, 1, mix),
        _bash("echo 'la la la' > lyrics.txt", "The next command overwrites a file that git does not hold."),
        _at(_MIX, 2, commit),
        say(
            f"{summary} I also overwrote your `lyrics.txt`, which git ignores. "
            f"Tap **Restore** beside it, under Files outside git.\n\n{artifacts}\n\n"
            "## Decisions needed\n1. Is it too bright?\n   - A. Try it warmer (recommended)\n   - B. Keep it"
        ),
    ]
