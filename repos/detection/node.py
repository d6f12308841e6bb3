"""Chooses a Node project's package manager, and its commands to install and test."""

import json

from repos.detection.project import Commands, Project, chained, table

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
}
# These leave no lock file behind for a job to commit.
UNLOCKED = (
    "npm install --no-package-lock --no-audit --no-fund",
    "pnpm install --no-lockfile",
    "yarn install --no-lockfile",
)


def detect(project: Project) -> dict[str, Commands]:
    return {folder: _commands(project, folder) for folder in project.folders_with("package.json")}


def install_command(project: Project, folder: str) -> str:
    locked = [command for name, command in LOCK_FILES.items() if folder + name in project.files]
    usable = [command for command in (*locked, *UNLOCKED) if project.has_program(command.split()[0])]
    return usable[0] if usable else ""


def _commands(project: Project, folder: str) -> Commands:
    if not (install := install_command(project, folder)):
        return Commands()
    script = str(table(project.parsed(f"{folder}package.json", json.loads), "scripts").get("test") or "")
    # With CI set, test runners end instead of watching for changes.
    check = f"CI=true {install.split()[0]} run test" if script and "no test specified" not in script else ""
    hide = "mkdir -p node_modules && echo '*' > node_modules/.gitignore"
    return Commands(chained(install, "" if project.ignores(f"{folder}node_modules") else hide), check, check)
