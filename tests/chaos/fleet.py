"""The machines under test, and what listens to them: each one's model, and a webhook for alerts."""

import json
import re
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.support.bridge import Bridge, copy_code
from tests.support.machines import machines
from tests.support.postgres import restartable_postgres

SETTINGS = {"CCBRIDGE_MAX_RUNNING": "4", "CCBRIDGE_LINGER_MINUTES": "0.2"}


class HeardWords(set):
    """Stands in for the model's list of requests, which would grow by 100 kB with each."""

    def append(self, request):
        self.update(re.findall(r"word-\d+-\d+\.", json.dumps(request.messages)))


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        if body := self.rfile.read(int(self.headers["Content-Length"])):  # Or its sender was killed.
            self.server.alerts.append((json.loads(body)["title"], time.monotonic()))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Fleet:
    def __init__(self, bridges, postgres=None, alerts=()):
        self.bridges, self.postgres, self.alerts = bridges, postgres, alerts
        for bridge in bridges:
            bridge.model.requests = HeardWords()
            bridge.token = bridges[0].token  # A request_id counts for one token only.

    def sql(self, query):
        return (self.postgres or self.bridges[0]).sql(query)


@contextmanager
def running_fleet(root, count):
    code = copy_code(root / "code")
    with ExitStack() as stack:
        if count == 1:
            (root / "m1").mkdir()
            yield Fleet([stack.enter_context(Bridge(root / "m1", code, env=SETTINGS))])
            return
        webhook = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Webhook))
        webhook.alerts = []
        Thread(target=webhook.serve_forever, daemon=True).start()
        stack.callback(webhook.shutdown)
        postgres = stack.enter_context(restartable_postgres())
        names = [f"m{number + 1}" for number in range(count)]
        target = {"CCBRIDGE_NOTIFY": f"json://127.0.0.1:{webhook.server_port}/"}
        # The last has no target of its own, so it must send its alerts through another.
        env = dict.fromkeys(names, SETTINGS | target) | {names[-1]: SETTINGS}
        bridges = stack.enter_context(machines(root, code, postgres.url, names, env))
        yield Fleet(bridges, postgres, webhook.alerts)
