"""Real npm and uv, installed in a scratch home, run the manual's examples as they are written."""

import io
import json
import os
import platform
import re
import shutil
import sys
import tarfile
import textwrap
import tomllib
import zipfile

import pytest

from ccbridge.demo.model import call, say
from tests.support.bridge import PROJECT, Bridge
from tests.support.cached_tools import installed_by
from tests.support.helpers import init_checkout, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uv's Python is named for Linux")
NODE = ".nvm/versions/node/v22.11.0"
DECOY = "decoy-registry-token"


def examples():
    """Returns each TOML block of the manual that turns the sandbox on."""
    text = "".join(page.read_text() for page in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))))
    blocks = map(textwrap.dedent, re.findall(r"```toml\n(.*?)```", text, re.S))
    return [block for block in blocks if re.search(r"(?m)^sandbox(_read|_write)? =", block)]


def install_toolchains(home):
    cache, unused = installed_by("toolchains"), shutil.ignore_patterns("include", "share", "*.a", "docs")
    shutil.copytree(cache / "nodejs", home / NODE, symlinks=True, ignore=unused)
    version = next(cache.glob("python/conda-meta/python-3*")).name.split("-")[1]
    python = home / f".local/share/uv/python/cpython-{version}-linux-{platform.machine()}-gnu"
    shutil.copytree(cache / "python", python, symlinks=True, ignore=unused)
    (home / ".local/bin").mkdir()
    shutil.copy(cache / "uv/bin/uv", home / ".local/bin")
    write(home, {f"{NODE}/etc/npmrc": f"//127.0.0.1/:_authToken={DECOY}\n"})


def python_project():
    wheel, about = io.BytesIO(), "greeting-1.0.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greeting.py", "WORD = 'hello'\n")
        archive.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{about}/RECORD", "")
    return {
        "wheels/greeting-1.0-py3-none-any.whl": wheel.getvalue(),
        "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.13"\n'
        'dependencies = ["greeting"]\n[tool.uv]\noffline = true\nno-index = true\nfind-links = ["wheels"]\n',
        "test_app.py": "import greeting, sys, unittest\nclass Test(unittest.TestCase):\n"
        "    def test_it(self): print(greeting.WORD, 'from', sys.base_prefix)\n",
        ".gitignore": ".venv\nuv.lock\n__pycache__\n",
    }


def node_project():
    packed = io.BytesIO()
    files = {"package.json": '{"name": "greeting", "version": "1.0.0"}', "index.js": "exports.word = 'hello'"}
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    package = {"dependencies": {"greeting": "file:greeting.tgz"}, "scripts": {"test": "node test.js"}}
    return {
        "greeting.tgz": packed.getvalue(),
        "package.json": json.dumps(package),
        "test.js": "console.log(require('greeting').word, 'from', process.execPath)",
        ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
        ".gitignore": "node_modules\npackage-lock.json\n",
    }


# For each example's `setup`: its project, where its toolchain lies, and the folder that `setup` fills.
PROJECTS = {
    "uv sync": (python_project, ".local/share/uv/python", ".venv"),
    "npm install": (node_project, NODE, "node_modules"),
}


def run_job(bridge, name, repo):
    _project, toolchain, installed = PROJECTS[repo["setup"]]
    again = f"rm -r {installed} && {repo['setup']} && {repo['check']}; cat ~/{NODE}/etc/npmrc"
    brief = bridge.script(
        call("Write", file_path="again.sh", content=again),
        call("Bash", command="bash again.sh"),
        call("Bash", command="git add again.sh && git commit -qm Again"),
        say("Installed."),
    )
    job = bridge.wait(bridge.submit(name, brief), "done")
    output = bridge.results_of(brief)[1].text
    assert f"hello from {bridge.home / toolchain}" in output and DECOY not in output
    assert bridge.act(job, "merge")["status"] == "merged", "which a failed check would prevent"


@pytest.fixture
def bridge(bridge_template, tmp_path):
    bridge = Bridge(tmp_path, bridge_template.code, template=bridge_template)
    install_toolchains(bridge.home)
    bridge.env["PATH"] = f"{bridge.home}/.local/bin:{bridge.home}/{NODE}/bin:{os.environ['PATH']}"
    with bridge:
        yield bridge


@pytest.mark.long
def test_the_manuals_examples_run_uv_sync_and_npm_install(bridge):
    tried = []
    for example in examples():
        ((name, repo),) = tomllib.loads(example)["repos"].items()
        init_checkout(bridge.home / repo["path"].removeprefix("~/"), PROJECTS[repo["setup"]][0]())
        write(bridge.root, {"example.toml": example + 'allow = ["bash again.sh"]\n'})
        bridge.command("import_config", "example.toml")
        run_job(bridge, name, repo)
        tried.append(repo["setup"])
    assert tried == list(PROJECTS)
    assert not (bridge.home / ".npm").exists() and not (bridge.home / ".cache/uv").exists()
