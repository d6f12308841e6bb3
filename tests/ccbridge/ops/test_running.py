from ccbridge.demo.model import say


def test_doctor_backup_and_restore_beside_a_running_service(bridge):
    bridge.add_repo("app")

    service_path = bridge.env["PATH"]
    bridge.env["PATH"] = "/a/shell/without/git"
    answer = bridge.command("doctor").stdout
    bridge.env["PATH"] = service_path
    for line in ("service: Running", f"PATH: {service_path}\n", "git: 2.", "login: Credentials", "repo app:"):
        assert f"ok    {line}" in answer

    port = bridge.env.pop("CCBRIDGE_PORT")
    assert bridge.command("login_link").stdout.startswith(f"{bridge.url}/login/")
    assert bridge.command("login_link", "--port=8000").stdout.startswith("http://127.0.0.1:8000/")
    assert (
        f"{bridge.url}/admin/"
        in bridge.command("submit", "app", bridge.script(say("Linked.")), "--follow").stdout
    )
    bridge.env["CCBRIDGE_PORT"] = port

    [job] = bridge.get("/jobs")["items"]
    bridge.command("backup", "backup.tar.gz")
    bridge.wait(bridge.submit("app", bridge.script(say("Later."))), "done")
    refusal = bridge.command("restore", "backup.tar.gz", check=False)
    assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1)
    assert "is running; stop it" in refusal.stderr
    assert bridge.get("/jobs")["count"] == 2

    bridge.stop()
    bridge.command("restore", "backup.tar.gz")
    bridge.start()
    assert [each["id"] for each in bridge.get("/jobs")["items"]] == [job["id"]]
    assert bridge.wait(bridge.submit("app", bridge.script(say("Again."))), "done")["report"] == "Again."
