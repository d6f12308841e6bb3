"""App previews of a real service: a Vite app on a phone, in the sandbox, and across restarts."""

import json
import os
import shlex
import subprocess

import requests
from playwright.sync_api import expect

from ccbridge.demo.model import say
from tests.support.bridge import free_port
from tests.support.browser import assert_fits_a_phone, browser, open_phone  # noqa: F401
from tests.support.helpers import eventually
from tests.support.steps import bash

OWN_ENVIRONMENT = dict(os.environ)  # Before the fixtures replace HOME, which holds npm's settings.
VITE_APP = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps(
        {"type": "module", "scripts": {"dev": "vite"}, "devDependencies": {"vite": "8.4.6"}}
    ),
    "index.html": '<!doctype html><title>App</title><h1></h1><script type="module" src="/main.js"></script>',
    "main.js": 'document.querySelector("h1").textContent = "Before";\nimport.meta.hot.accept();\n',
}

# Cookies are shared between ports, so the page can plant a CSRF cookie that matches its token.
TRY_THE_ADMIN = """async ({admin, job}) => {
  const token = "a".repeat(32);
  document.cookie = `csrftoken=${token}; path=/admin/`;
  const body = new URLSearchParams({csrfmiddlewaretoken: token});
  const asOwner = {mode: "no-cors", credentials: "include"};
  await fetch(`${admin}/admin/do/cancel/${job}/`, {...asOwner, method: "POST", body});
  document.cookie = "csrftoken=; path=/admin/; max-age=0";
  await fetch(`${admin}/admin/`, asOwner);
  return document.cookie;
}"""


def install_vite(folder):
    (folder / "package.json").write_text(VITE_APP["package.json"])
    command = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"]
    done = subprocess.run(command, cwd=folder, env=OWN_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "node_modules"


def test_a_phone_opens_a_vite_app_and_sees_the_jobs_edit(shared_bridge, name, open_phone, tmp_path):  # noqa: F811
    bridge, modules = shared_bridge, install_vite(tmp_path)
    settings = {"setup": f"cp -a {shlex.quote(str(modules))} .", "allow": ["sed"], "unlisted": "deny"}
    bridge.add_repo(name, VITE_APP, preview="echo 'vite: <b>not found</b>'; exit 127", **settings)
    job = bridge.wait(bridge.submit(name, bridge.script(say("Ready."))), "done")
    page = open_phone()
    page.goto(bridge.command("login_link").stdout.splitlines()[0])
    with page.expect_navigation():
        page.get_by_role("button").click()
    page.goto(job["url"])
    page.click("#open-preview")
    expect(page.locator("#preview-failure")).to_contain_text("vite: <b>not found</b>")
    assert_fits_a_phone(page)

    bridge.configure(name, preview="")
    bridge.command("add_repo", bridge.root / name, "--detect")
    page.reload()
    with page.expect_websocket() as opened:
        page.click("#open-preview")
    expect(page.locator("h1")).to_have_text("Before")
    assert not page.url.startswith(bridge.url + "/")
    assert opened.value.url.startswith(page.url.replace("http", "ws"))
    page.evaluate("window.sameDocument = true")
    edit = bash("sed -i s/Before/After/ main.js && git commit -qam 'Change the heading'")
    bridge.wait(bridge.reply(job, bridge.script(edit, say("Changed."))), "done")
    expect(page.locator("h1")).to_have_text("After")
    assert page.evaluate("window.sameDocument")

    statuses = []
    page.on("response", lambda answer: "/admin/" in answer.url and statuses.append(answer.status))
    assert page.evaluate(TRY_THE_ADMIN, {"admin": bridge.url, "job": job["id"]}) == ""
    assert (statuses, bridge.job(job)["status"]) == ([403, 403], "done")

    page.go_back()
    expect(page.locator("#stop-preview")).to_be_visible()
    assert_fits_a_phone(page)
    assert bridge.processes(".bin/vite")
    page.reload()
    page.click("#stop-preview")
    expect(page.locator("#stop-preview")).to_be_hidden()
    assert not bridge.processes(".bin/vite")


def open_preview(bridge, job):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(bridge.act(job, "preview")["url"])


def test_it_is_sandboxed_loaded_on_demand_and_ends_with_the_service(make_bridge):
    port = free_port()
    bridge = make_bridge(env={"CCBRIDGE_PREVIEW_PORT": str(port)})
    (bridge.home / "private.txt").write_text("private")
    serve = (
        "(setsid sleep 601 &); echo end > ~/last; cat ~/private.txt ~/last > index.html;"
        "/usr/bin/python3 -m http.server -b 127.0.0.1 $PORT"
    )
    jobs = {}
    for repo, sandbox in (("open", False), ("closed", True)):
        bridge.add_repo(repo, preview=serve, sandbox=sandbox)
        jobs[repo] = bridge.wait(bridge.submit(repo, bridge.script(say("Ready."))), "done")
    (web,) = bridge.processes_of("web")

    def has_websocket_library():
        return any("websockets" in each.path for each in web.memory_maps())

    assert not has_websocket_library()
    answer = open_preview(bridge, jobs["open"])
    assert (answer.text, answer.url) == ("privateend\n", f"http://127.0.0.1:{port}/")
    assert open_preview(bridge, jobs["closed"]).text == "end\n"
    assert has_websocket_library()

    web.kill()
    eventually(lambda: not bridge.processes("sleep 601") and bridge.is_healthy())
    assert [open_preview(bridge, job).ok for job in jobs.values()] == [True, True]
    bridge.stop()
    assert bridge.processes() == []
