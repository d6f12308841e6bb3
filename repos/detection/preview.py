"""Chooses a `preview` command, for the development servers whose way of taking a port is known."""

import json
import shlex

from repos.detection import node
from repos.detection.project import Project, table

_HOST_AND_PORT = "--host 127.0.0.1 --port $PORT"
# The options for a script that ends by running this program.
SERVER_OPTIONS = {
    "vite": f"{_HOST_AND_PORT} --strictPort",
    "next": "--hostname 127.0.0.1 --port $PORT",
    **dict.fromkeys(("astro", "nuxt", "nuxi", "ng", "webpack", "webpack-dev-server"), _HOST_AND_PORT),
    "react-scripts": "",  # It reads HOST and PORT.
}
# The folder's virtualenv is used if it has one.
_DJANGO_SERVER = 'PATH="$PWD/.venv/bin:$PATH" python3 manage.py runserver 127.0.0.1:$PORT'
_SERVING_VERBS = ("dev", "serve", "start")


def detect(project: Project) -> str:
    for folder in project.folders_with("package.json"):
        if command := _node_server(project, folder):
            return _inside(folder, command)
    for folder in project.folders_with("manage.py"):
        return _inside(folder, _DJANGO_SERVER)
    if "index.html" in project.files and "package.json" not in project.files:
        return "python3 -m http.server --bind 127.0.0.1 $PORT" if project.has_program("python3") else ""
    return ""


def _node_server(project: Project, folder: str) -> str:
    scripts = table(project.parsed(f"{folder}package.json", json.loads), "scripts")
    manager = node.install_command(project, folder).partition(" ")[0]
    for name in _SERVING_VERBS:
        program = _server_in(str(scripts.get(name) or ""))
        if manager and program:
            run, options = f"{manager} run {name}", SERVER_OPTIONS[program]
            separator = " -- " if manager == "npm" else " "
            return run + separator + options if options else f"HOST=127.0.0.1 {run}"
    return ""


def _server_in(script: str) -> str:
    """Returns the known server that gets the script's further arguments, if there is one."""
    words = [word for word in script.rpartition("&&")[2].split() if "=" not in word and word != "cross-env"]
    program, verb = [*words, "", ""][:2]
    needs_no_verb = program in ("vite", "next", "webpack-dev-server") and verb[:1] in ("", "-")
    return program if program in SERVER_OPTIONS and (verb in _SERVING_VERBS or needs_no_verb) else ""


def _inside(folder: str, command: str) -> str:
    return f"cd {shlex.quote(folder)} && {command}" if folder else command
