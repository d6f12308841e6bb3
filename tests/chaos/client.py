"""The owner's HTTP client asks any machine, and repeats whatever the chaos cuts off."""

import random
import time
import uuid
from collections import Counter

import requests

PATIENCE_SECONDS = 300
_ANSWER_SECONDS = 25
_PASSING = {"machine_away", "database_away"}


class Client:
    def __init__(self, bridges):
        self.bridges, self.repeats, self.faults = bridges, Counter(), []

    def get(self, path, **query):
        return self.request("GET", path, params=query).json()

    def post(self, path, /, despite=(), **body):
        return self.request("POST", path, despite, json={**body, "request_id": str(uuid.uuid4())}).json()

    def upload(self, text):
        form = {"data": {"request_id": str(uuid.uuid4())}, "files": {"file": ("memo.txt", text)}}
        return self.request("POST", "/attachments", **form).json()["id"]

    def request(self, method, path, despite=(), **options):
        """Returns the first success. `despite` names further refusals that pass with time."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            bridge = random.choice(self.bridges)
            try:
                response = bridge.request(method, f"/api/v1{path}", _ANSWER_SECONDS, **options)
            except requests.RequestException:
                cause = "no answer"
            else:
                if response.ok:
                    return response
                cause = self._cause(response, f"{method} {path} on {bridge.root.name}", despite)
            self.repeats[cause] += 1
            time.sleep(0.5)
        raise AssertionError(f"{path} never got through: {cause}")

    def _cause(self, response, request, despite):
        is_json = "json" in response.headers.get("Content-Type", "")
        if (code := response.json()["code"] if is_json else "crash") not in (*_PASSING, *despite):
            fault = f"{request}: {response.status_code} {response.text[:300]}"
            assert response.status_code >= 500, fault
            self.faults.append(fault)
        return code
