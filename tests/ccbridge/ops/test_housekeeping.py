import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ccbridge.core import paths
from ccbridge.core.models import Notification
from ccbridge.ops import housekeeping

GB = 10**9


def test_logs_rotate_under_a_writer_that_keeps_the_file_open(monkeypatch):
    monkeypatch.setattr(housekeeping, "MAX_LOG_BYTES", 4)
    paths.log_file("small").write_text("tiny")
    with paths.log_file("web").open("ab", buffering=0) as writer:
        for number in range(5):
            writer.write(f"part {number}".encode())
            housekeeping.rotate_logs()
        writer.write(b"now")
    assert {file.name: file.read_text() for file in paths.folder("logs").iterdir()} == {
        "small.log": "tiny",
        "web.log": "now",
        "web.log.1": "part 4",
        "web.log.2": "part 3",
        "web.log.3": "part 2",
    }


def test_a_rotation_that_fails_loses_nothing(monkeypatch):
    def fill_the_disk(source, target):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(housekeeping, "MAX_LOG_BYTES", 0)
    monkeypatch.setattr(housekeeping.shutil, "copyfileobj", fill_the_disk)
    paths.log_file("web").write_text("all of it")
    housekeeping.rotate_logs()
    assert [file.read_text() for file in paths.folder("logs").iterdir()] == ["all of it"]


def test_a_low_disk_alerts_once_until_it_has_recovered(make_repo, free_bytes, data_dir):
    make_repo(extra_paths=["/no/such/disk"])
    counts = []
    for free in (5, 0.9, 0.5, 1.1, 0.9, 3, 0.4):
        free_bytes(int(free * GB))
        housekeeping.alert_on_low_disk()
        counts.append(Notification.objects.count())
    assert counts == [0, 1, 1, 1, 1, 1, 2]
    assert f"0.4 GB is left on the disk of {data_dir}" in Notification.objects.last().body


@pytest.fixture
def monitor(monkeypatch):
    """Answers with the status that a path ends in."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self.path)
            self.send_response_only(int(self.path[-3:]))
            self.end_headers()

    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_ping_reaches_the_monitor_and_a_failure_never_logs_its_url(monitor, settings, caplog):
    for settings.PING_URL in ("", f"{monitor.url}/secret/200"):
        housekeeping.ping()
    assert (monitor.seen, caplog.text) == (["/secret/200"], "")
    for settings.PING_URL in (f"{monitor.url}/secret/500", f"{monitor.url}/secret 200"):
        housekeeping.ping()
    assert caplog.text.count("The ping failed") == 2
    assert "secret" not in caplog.text
