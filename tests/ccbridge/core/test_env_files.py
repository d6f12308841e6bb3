import json
import re
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from ccbridge.core.errors import Refusal
from ccbridge.core.machines.registry import stored_key
from ccbridge.ops.doctor.variables import KNOWN
from ccbridge.settings.environment import machine_name, secret_key
from repos.launcher import claude_variables
from tests.support.commands import PROJECT, Installation
from tests.support.helpers import write

SHOW = "import ccbridge.settings as s, json; print(json.dumps([s.PORT, s.TIME_ZONE, s.SERVICE_ENVIRONMENT]))"


@pytest.mark.parametrize(
    "content",
    [
        "ANTHROPIC_API_KEY=sk-$1",
        "\ufeffANTHROPIC_API_KEY=sk-$1\r\n\r\n",
        '# 鍵\n\n  export ANTHROPIC_API_KEY = "sk-$1"  # mine\nUNSET=\n',
        "\u3000ANTHROPIC_API_KEY='sk-$1'\u3000\n",
    ],
)
def test_claude_env_as_people_save_it(data_dir, content):
    write(data_dir, {"claude.env": content})
    assert claude_variables() == {"ANTHROPIC_API_KEY": "sk-$1"}


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("ANTHROPIC_API_KEY＝sk-secret", "half width"),
        ("ＡＮＴＨＲＯＰＩＣ_API_KEY=sk-secret", "half width"),
        ("ANTHROPIC_API_KEY: sk-secret", "NAME=value"),
        ("set ANTHROPIC_API_KEY=sk-secret", "NAME=value"),
        ("sk-secret", "NAME=value"),
        ('ANTHROPIC_API_KEY="sk-secret', "close its quotes"),
        ("ANTHROPIC_API_KEY=“sk-secret”", "typographic quotes"),
        ("anthropic_api_key=sk-secret", "as ANTHROPIC_API_KEY"),
        ("A\0=\0sk-secret", "UTF-8"),
    ],
)
def test_a_key_that_would_be_skipped_is_refused_by_line_and_never_shown(data_dir, line, fix):
    write(data_dir, {"claude.env": f"# Mine\r\nhttps_proxy=\r\n\r\n{line}\r\n"})
    with pytest.raises(Refusal, match=f"Line 4 of .*claude.env.*{fix}") as caught:
        claude_variables()
    assert "sk-secret" not in caught.value.detail


def test_claude_env_in_another_encoding_is_refused(data_dir):
    write(data_dir, {"claude.env": "A=1".encode("utf-16")})
    with pytest.raises(Refusal, match="save it as UTF-8"):
        claude_variables()


def test_the_environment_outranks_dot_env_and_children_keep_the_services_settings(tmp_path):
    here = Installation(tmp_path, CCBRIDGE_TIME_ZONE="Asia/Tokyo")
    write(here.data, {".env": "\ufeffCCBRIDGE_PORT = ８１００\r\nCCBRIDGE_TIME_ZONE=UTC\r\n"})
    port, zone, for_children = json.loads(here.python("-c", SHOW).stdout)
    assert (port, zone) == (8100, "Asia/Tokyo")
    assert here.data.stat().st_mode & 0o777 == 0o700

    write(here.data, {".env": "CCBRIDGE_PORT＝9000"})
    assert "Line 1 of" in here.refusal("export_config")
    here.env = for_children
    assert json.loads(here.python("-c", SHOW).stdout)[0] == 8100


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n", "\r\n {}\u3000\r\n\r\n"])
def test_the_keys_and_the_name_as_people_copy_them(data_dir, monkeypatch, saved):
    monkeypatch.delenv("CCBRIDGE_MACHINE", raising=False)
    values = {"secret_key": "Ab3-x_Y", "machine_key": "0f3c", "machine": "スタジオ"}
    write(data_dir, {name: saved.format(value) for name, value in values.items()})
    assert [secret_key(data_dir), stored_key(), machine_name(data_dir)] == list(values.values())


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (secret_key, "secret_key", "Ab3-x_Y".encode("utf-16"), "not UTF-8"),
        (secret_key, "secret_key", "\ufeff\r\n", "empty"),
        (machine_name, "machine", "スタジオ".encode("shift_jis"), "not UTF-8"),
    ],
)
def test_an_unreadable_key_or_name_is_refused_by_its_file(data_dir, monkeypatch, read, name, content, cause):
    monkeypatch.delenv("CCBRIDGE_MACHINE", raising=False)
    write(data_dir, {name: content})
    with pytest.raises(ImproperlyConfigured, match=f"/{name} is {cause}"):
        read(data_dir)


def test_doctor_and_the_docs_know_every_variable():
    source = "".join(map(Path.read_text, (PROJECT / "ccbridge/settings").glob("*.py")))
    read = set(re.findall(r'(?:text|number|url|own_origin)\(\s*"(CCBRIDGE_\w+)"', source))
    assert read - {"CCBRIDGE_HOME", "CCBRIDGE_DEMO"} == set(KNOWN)
    page = (PROJECT / "docs/settings.md").read_text()
    assert [name for name in read if f"`{name}`" not in page] == []
