"""The OpenAPI document: its page, and that the API keeps to it."""

import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from ccbridge.web.asgi import waiting
from jobs import lifecycle
from tests.ccbridge.web.api.helpers import report_files

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_5xx_and_no_reply_outside_the_schema(
    site, api, repo, finished, tmp_path, monkeypatch
):
    monkeypatch.setattr(waiting, "_LONGEST_SLEEP", 0.01)  # A job that it replies to stays queued.
    lifecycle.log(finished.pk, "agent", "Done.")
    [artifact] = report_files(finished, "song.txt")
    decision = finished.decisions.create(repo=repo, kind="question", title="Which?")
    ids = {"/jobs/": finished.pk, "/artifacts/": artifact.pk, "/decisions/": decision.pk}
    # Left to chance, nearly every request would end at a 404.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.name" = "app"\n"path.seq" = 1\n"body.repo" = "app"\n'
        + "".join(
            f'[[operations]]\ninclude-path-regex = "{part}"\nparameters = {{ "path.id" = {pk} }}\n'
            for part, pk in ids.items()
        )
    )
    options = (
        f"--checks {CHECKS} --phases fuzzing --mode all --max-examples 10 --seed 5 --no-shrink --no-color"
    )
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/api/v1/openapi.json"),
            *options.split(),
            *("--suppress-health-check", "all", "--request-timeout", "120"),
            *("--header", f"Authorization: Bearer {api.token}"),
        ],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 36" in done.stdout
    assert finished.events.filter(by="token:test").exists(), "No write reached the job."


def test_the_docs_page_loads_nothing_from_elsewhere(site, open_phone):
    page, urls = open_phone(), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{site.url}/api/v1/docs")
    expect(page.locator(".opblock")).to_have_count(36)
    assert [url for url in urls if not url.startswith((site.url, "data:"))] == []
