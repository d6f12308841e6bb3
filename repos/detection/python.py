"""Chooses how a Python project gets a virtualenv of its own in each worktree, and how it is tested."""

import re
import shlex
import tomllib
from collections.abc import Iterable

from repos.detection.project import Commands, Project, chained, table

PYTHON = ".venv/bin/python"
INTERPRETERS = ("python3", *(f"python3.{minor}" for minor in range(15, 8, -1)))
DEVELOPMENT = re.compile(r"dev|develop|development|tests?|testing|lint|linting|typing")
TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
CONFIG_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", ".pre-commit-config.yaml", "Makefile")
LINTERS = ("ruff", "mypy", "flake8", "black")
PROJECT_FILES = ("pyproject.toml", "setup.py", "requirements.txt")


class PythonProject:
    def __init__(self, project: Project, folder: str) -> None:
        self.project, self.folder = project, folder
        self.files = {name.removeprefix(folder) for name in project.files if name.startswith(folder)}
        self.pyproject = project.parsed(f"{folder}pyproject.toml", tomllib.loads)
        self.config = "\n".join(project.text(folder + name) for name in CONFIG_FILES)
        self.has_src = any(name.startswith("src/") and name.endswith(".py") for name in self.files)

    def commands(self) -> Commands:
        setup, tests = self._setup(), self._tests()
        return Commands(setup, setup and tests and f"{PYTHON} {tests}", tests and self._check_as_is(tests))

    def _tests(self) -> str:
        """Returns the arguments with which Python runs the tests."""
        if "manage.py" in self.files and "pytest" not in self.config and "pytest.ini" not in self.files:
            return "manage.py test"
        return "-m pytest -q" if any(map(TEST_FILE.fullmatch, self.files)) else ""

    def _check_as_is(self, tests: str) -> str:
        has_venv = (self.project.path / self.folder / PYTHON).exists()
        if not has_venv and "pytest" in tests and not self.project.succeeds("python3", "-c", "import pytest"):
            return ""
        # An installed copy of the package would otherwise be tested in place of the workspace's code.
        return f"{'PYTHONPATH=src ' if self.has_src else ''}python3 {tests}"

    def _setup(self) -> str:
        install = self._locked_install() or self._pip_install()
        return install and chained(install, "" if self._hides_venv() else "echo '*' > .venv/.gitignore")

    def _hides_venv(self) -> bool:
        return self.project.ignores(f"{self.folder}.venv")

    def _locked_install(self) -> str:
        if "uv.lock" in self.files and self.project.has_program("uv"):
            options = [f"--extra={name}" for name in self._extras()]
            options += [f"--group={name}" for name in self._groups()]
            tools = self._unlocked_tools("uv.lock")
            return chained(
                shlex.join(["uv", "sync", "--frozen", *options]), tools and f"uv pip install {tools}"
            )
        if "poetry.lock" in self.files and self.project.has_program("poetry"):
            tools = self._unlocked_tools("poetry.lock")
            install = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
            return chained(install, tools and f"{PYTHON} -m pip install -q {tools}")
        return ""

    def _unlocked_tools(self, lock_file: str) -> str:
        locked = self.project.text(self.folder + lock_file)
        return " ".join(tool for tool in self._tools() if f'name = "{tool}"' not in locked)

    def _pip_install(self) -> str:
        if not (create := self._create_venv()):
            return ""
        groups = [f"--group={name}" for name in self._groups()]
        wanted = [*self._own_package(), *self._requirement_files(), *groups, *self._tools()]
        install = f"{PYTHON} -m pip install -q"
        upgrade = f"{install} 'pip>=25.1'" if groups else ""  # Earlier ones have no `--group`.
        return chained(create, upgrade, f"{install} {shlex.join(wanted)}" if wanted else "")

    def _create_venv(self) -> str:
        """Returns the command for the first Python that is new enough and has `venv` whole."""
        required = str(table(self.pyproject, "project").get("requires-python"))
        minor = found[1] if (found := re.search(r"[>~=]=\s*3\.(\d{1,2})\b", required)) else "0"
        probe = f"import sys, ensurepip; sys.exit(sys.version_info < (3, {int(minor)}))"
        for name in filter(self.project.has_program, INTERPRETERS):
            if self.project.succeeds(name, "-c", probe):
                return f"{name} -m venv --clear .venv"
        return "uv venv --seed .venv" if self.project.has_program("uv") else ""

    def _own_package(self) -> list[str]:
        metadata = table(self.pyproject, "project")
        poetry = table(self.pyproject, "tool", "poetry")
        builds = (
            "setup.py" in self.files or table(self.pyproject, "build-system") or (metadata and self.has_src)
        )
        if builds and poetry.get("package-mode") is not False:
            extras = ",".join(self._extras())
            return ["-e", f".[{extras}]" if extras else ".", *self._poetry_dependencies()]
        optional = table(metadata, "optional-dependencies")
        lists = [metadata.get("dependencies"), *map(optional.get, self._extras())]
        listed = [each for names in lists if isinstance(names, list) for each in names]
        return _requirements([*listed, *table(poetry, "dependencies")]) + self._poetry_dependencies()

    def _poetry_dependencies(self) -> list[str]:
        poetry = table(self.pyproject, "tool", "poetry")
        groups = [
            table(poetry, "group", name, "dependencies") for name in _for_development(table(poetry, "group"))
        ]
        return _requirements(name for group in (table(poetry, "dev-dependencies"), *groups) for name in group)

    def _extras(self) -> list[str]:
        declared = table(self.pyproject, "project", "optional-dependencies")
        legacy = self.project.text(f"{self.folder}setup.py") + self.project.text(f"{self.folder}setup.cfg")
        named = re.findall(r"""(\w+)["']?\s*[:=]""", legacy.partition("extras_require")[2])
        return _for_development([*declared, *named])

    def _groups(self) -> list[str]:
        return _for_development(table(self.pyproject, "dependency-groups"))

    def _requirement_files(self) -> list[str]:
        """Returns the main file and one for development, since the pins of several may conflict."""
        pattern = re.compile(r"(requirements[-_/](dev|test)\w*|(dev|tests?)[-_/]requirements)\.txt")
        others = sorted(filter(pattern.fullmatch, self.files), key=lambda name: ("test" not in name, name))
        names = [*({"requirements.txt"} & self.files), *others[:1]]
        return [word for name in names for word in ("-r", name)]

    def _tools(self) -> list[str]:
        """Returns the test runner and the linters that the project's configuration names."""
        mentions = "\n".join([self.config, *(name for name in self.files if "/" not in name)])
        linters = [name for name in LINTERS if re.search(rf"(?<![\w-]){name}(?!\w)", mentions)]
        plugins = (
            ["pytest-cov"] if "--cov" in self.config + self.project.text(f"{self.folder}pytest.ini") else []
        )
        return ["pytest", *plugins, *linters] if "pytest" in self._tests() else linters


def _for_development(names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if DEVELOPMENT.fullmatch(name)]


def _requirements(entries: Iterable[object]) -> list[str]:
    return [each for each in entries if isinstance(each, str) and each[:1].isalnum() and each != "python"]


def detect(project: Project) -> dict[str, Commands]:
    folders = sorted({folder for name in PROJECT_FILES for folder in project.folders_with(name)})
    if "" in folders or (not folders and any(map(TEST_FILE.fullmatch, project.files))):
        folders = [""]
    return {folder: PythonProject(project, folder).commands() for folder in folders}
