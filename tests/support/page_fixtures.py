import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.test import Client

from ccbridge.web.login.links import ensure_owner


@pytest.fixture
def owner(db):
    """A browser that is logged in."""
    client = Client()
    client.force_login(ensure_owner(), backend="django.contrib.auth.backends.ModelBackend")
    return client


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_down = self.path in self.server.down
        if not is_down:
            self.server.received.append({**message, "path": self.path, "click": self.headers["X-Click"]})
        self.send_response(500 if is_down else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(settings, monkeypatch):
    """A webhook on loopback that notifications go to. It fails on the paths in `down`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.down, server.address = [], set(), f"127.0.0.1:{server.server_port}"
        settings.NOTIFY_URLS = [f"json://{server.address}/phone"]
        settings.BASE_URL = settings.CONFIGURED_URL = "https://box.example.ts.net:8443"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
