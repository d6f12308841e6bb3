"""The broker's wake-ups. CI runs these on PostgreSQL as well."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django_q.brokers import get_broker

from ccbridge.core import broker as broker_module
from ccbridge.core import tasks


@pytest.mark.django_db(transaction=True)
def test_enqueuing_keeps_the_connection_that_holds_a_requests_lock():
    connection.close()
    connection.ensure_connection()
    holder = connection.connection

    tasks.enqueue("time.time")

    assert connection.connection is holder and get_broker().queue_size() == 1


@pytest.mark.django_db(transaction=True)
def test_a_commit_wakes_a_broker_that_would_not_poll(monkeypatch):
    broker = get_broker()
    monkeypatch.setattr(broker_module, "POLL_SECONDS", 0)
    with ThreadPoolExecutor(1) as pusher:
        assert not pusher.submit(broker.dequeue).result()
        waiting = pusher.submit(broker._listener.wait, 300)

        with transaction.atomic():
            get_broker().enqueue("task")
            assert not waiting.done()

        waiting.result(60)
        assert [payload for _id, payload in pusher.submit(broker.dequeue).result()] == ["task"]
        pusher.submit(broker._disconnect).result()
