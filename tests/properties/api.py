"""Calls the REST routes, and proves through them that a content can be restored."""

import os
from pathlib import Path

from django.test import Client

from ccbridge.core.actors import OWNER
from ccbridge.core.tokens import create_token


class Api:
    def __init__(self):
        token = create_token(name="owner", scopes=["read", "write", "merge"], by=OWNER)
        self._client = Client(headers={"Authorization": f"Bearer {token}"})
        self._last_event = {}

    def get(self, route, **query):
        response = self._client.get(f"/api/v1{route}", query)
        assert response.status_code == 200, response.content
        return response.json()

    def post(self, route, **body):
        """Returns the answer, which has a `code` if it is a refusal."""
        response = self._client.post(f"/api/v1{route}", body, content_type="application/json")
        assert response.status_code < 500, response.content
        return response.json()

    def files(self, job_id):
        page = self.get(f"/jobs/{job_id}/files", all=True)
        assert len(page["items"]) == page["count"]
        return page["items"]

    def restore(self, job_id, path, version=None):
        return self.post(f"/jobs/{job_id}/files/restore", path=path, version=version)

    def reported_unprotected(self, job_id):
        """Returns the names that the log has called unprotected since the last look."""
        page = self.get(f"/jobs/{job_id}/events", after=self._last_event.get(job_id, 0))
        self._last_event[job_id] = page["count"]
        notices = [each["text"] for each in page["items"] if "are unprotected" in each["text"]]
        names = [name for text in notices for name in text.partition(": ")[2][:-1].split(", ")]
        return [*names, *(name.replace("\\xe9", "\udce9") for name in names)]


def versions_like(content, listings):
    """Returns the job, path and version of each listed version that has the content's path and size."""
    shown = Path(os.fsencode(content.path).decode(errors="backslashreplace"))
    return [
        (job_id, file["path"], version["id"])
        for job_id, (workspace, files) in listings.items()
        for file in files
        for version in file["versions"]
        if workspace / file["path"] == shown
        and version["restorable"]
        and version["size"] == len(content.data)
    ]
