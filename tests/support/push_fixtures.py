"""A Web Push service on loopback. Like a real one, it takes only what the subscription's key has signed."""

import json
import os
import threading
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import http_ece
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ccbridge.core.actors import OWNER
from ccbridge.core.notifications import subscriptions

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_4 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"
ORIGIN = "https://box.example.ts.net:8443"


def encode(raw):
    return urlsafe_b64encode(raw).decode().rstrip("=")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.asked.append(self.path)
        if not (status := self.server.statuses.get(self.path)):
            self.server.received.append(self.open(body))
        self.send_response(status or 201)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def open(self, body):
        token, key = self.headers["Authorization"].removeprefix("vapid t=").split(", k=")
        assert key == self.server.server_key
        signer = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), urlsafe_b64decode(key + "="))
        claims = jwt.decode(token, signer, ["ES256"], audience=self.server.url)
        assert claims["exp"] < time.time() + 24 * 3600 and claims["sub"].startswith("mailto:")
        assert self.headers["Content-Encoding"] == "aes128gcm" and int(self.headers["TTL"]) > 0
        assert len(body) <= 4096
        text = http_ece.decrypt(body, private_key=self.server.private_key, auth_secret=self.server.auth)
        return {"path": self.path, "token": token, "message": json.loads(text)}

    def log_message(self, *arguments):
        pass


class PushService(HTTPServer):
    """`statuses` maps a path to the status that it fails with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.server_key = f"http://127.0.0.1:{self.server_port}", None
        self.received, self.asked, self.statuses = [], [], {}
        self.private_key, self.auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)

    def fields(self, name):
        point = self.private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return {"endpoint": f"{self.url}/{name}", "p256dh": encode(point), "auth": encode(self.auth)}

    def subscribe(self, name):
        self.server_key = subscriptions.vapid_key().application_server_key
        return subscriptions.subscribe(**self.fields(name), origin=ORIGIN, user_agent=IPHONE, by=OWNER)


@pytest.fixture
def push_service(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with PushService() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
