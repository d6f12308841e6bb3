"""What one machine may assume of another. tests/e2e/test_machines.py has two real ones."""

from datetime import UTC, timedelta
from functools import partial

import pytest
from django.db import connection
from django.utils import timezone
from django_q.signing import SignedPackage

from ccbridge.core import paths, reconnecting
from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import answering, calls, files, registry
from ccbridge.core.models import Call, Machine, Notification
from ccbridge.core.notifications import delivery, outbox
from jobs import merging
from jobs.models import Attachment, Job, MachineHold, Message, Push, Routine
from jobs.queue import absence, dispatch, holds
from jobs.queue.claim import claim
from jobs.queue.plan import plan
from jobs.services.attention import count_needs
from jobs.services.control import cancel_job
from jobs.services.cron import next_run
from jobs.services.deletion import delete_job
from jobs.services.machines import retire_machine
from jobs.services.routines import routine_problems
from repos.config.saving import save_repo
from repos.models import Repo
from repos.services.dry_run import try_command
from repos.services.grants import grant_toolchains
from tests.support.bridge import free_port


@pytest.mark.django_db(transaction=True)
def test_a_call_that_is_not_taken_is_withdrawn_and_the_next_is_refused_at_once(studio, monkeypatch):
    monkeypatch.setattr(calls, "PICKUP_SECONDS", 0)

    with pytest.raises(Refusal, match="studio, which is away"):
        calls.call("studio", paths.data_folder)

    assert not Call.objects.exists() and not registry.is_online("studio")


def test_a_call_whose_caller_died_is_never_taken_late(studio):
    late = Call.objects.create(addressee="laptop", expires_at=timezone.now() - timedelta(hours=3))

    answering._take_calls()

    late.refresh_from_db()
    assert late.state == Call.State.WAITING


@pytest.fixture
def abandoned_call(studio):
    """This thread is answering a call whose caller has given up."""
    token = calls.being_answered.set(12345)
    yield
    calls.being_answered.reset(token)


def test_a_merge_that_its_caller_gave_up_on_does_not_land(abandoned_call, make_repo, make_job):
    job = make_job(make_repo(), prepared=True, status="done")

    with pytest.raises(Refusal) as refused:
        merging.merge_job(job_id=job.pk, by=OWNER)

    assert refused.value.code == "machine_away"


def test_a_repos_folder_keeps_its_name_after_the_caller_gave_up(abandoned_call, make_repo):
    repo = make_repo("app")
    (folder := paths.folder("repos") / "app").mkdir()
    repo.name = "shop"

    with pytest.raises(Refusal, match="away"):
        save_repo(repo=repo, by=OWNER)

    assert folder.is_dir() and Repo.objects.get().name == "app"


@pytest.mark.parametrize("name", ["jobs.services.newer.feature", "jobs.services.control.newer_feature"])
def test_a_call_that_older_code_lacks_names_the_cause(studio, name):
    refusal = SignedPackage.loads(answering._run(SignedPackage.dumps((name, (), {}, "en"))))

    assert refusal.code == "version_mismatch" and "laptop runs another version" in refusal.detail


def test_a_silent_machine_is_away(studio):
    assert registry.is_online("studio")

    Machine.objects.update(seen_at=timezone.now() - timedelta(seconds=Machine.SILENCE_SECONDS + 5))

    assert (registry.is_online("studio"), registry.is_online("laptop")) == (False, True)


def test_another_machines_work_is_left_alone(studio, make_repo, make_job, settings):
    settings.MAX_RUNNING, theirs = 1, make_repo("theirs", machine="studio")
    intent = {"kind": "merge", "by": "owner"}
    make_job(theirs, machine="studio", status="running")
    queued = make_job(theirs, machine="studio")
    landing = make_job(theirs, machine="studio", status="done", merge_intent=intent)
    Push.objects.create(repo=theirs, branch="main")
    MachineHold.objects.create(machine="studio", reason="login")
    own = make_job(make_repo("ours"))

    merging.settle_interrupted_merges()
    holds.update_holds()

    assert dispatch.jobs_needing_runner() == [own.pk]
    assert claim(queued.pk) is None and not merging.any_push_due()
    assert Job.objects.get(pk=landing.pk).merge_intent == intent
    assert [hold.machine for hold in holds.all_holds()] == ["studio"]
    with pytest.raises(Refusal):
        landing.workspace()


def test_a_job_waits_for_an_attachment_that_is_on_a_sleeping_machine(studio, make_repo, make_job):
    job, memo = make_job(make_repo()), Attachment.objects.create(name="memo", size=1, machine="studio")
    Message.objects.create(job=job, text="Hear this").attachments.add(memo)
    assert plan({})[job] is None

    registry.note_away("studio")
    assert plan({})[job].reason == "machine"

    memo.file.write_text("x")
    assert absence.awaited_machines() == {}


def test_a_stage_waits_for_a_sleeping_machine_whenever_it_lacks_its_inputs(studio, make_repo, make_job):
    job = make_job(make_repo(), mode="staged", inputs=["README.md"], prepared=True)
    job.runs.create(number=1, status="held")
    job.depends_on.add(make_job(make_repo("theirs", machine="studio"), machine="studio", status="done"))
    registry.note_away("studio")
    assert plan({})[job] is None

    job.workspace().remove()

    assert plan({})[job].reason == "machine"


def test_a_machine_that_died_within_its_heartbeat_is_away_once_a_download_fails(studio, tmp_path):
    Machine.objects.filter(name="studio").update(url=f"http://127.0.0.1:{free_port()}")

    with pytest.raises(Refusal, match="does not answer"):
        files.download_now("studio", {"kind": "attachment", "attachment_id": 1}, tmp_path / "memo")

    assert not registry.is_online("studio")


def test_two_machines_that_see_one_alert_send_it_once(studio, receiver):
    outbox.notify(key="once", title="Done")
    seen_here, seen_there = Notification.objects.get(), Notification.objects.get()

    delivery.deliver(seen_here)
    delivery.deliver(seen_there)

    assert [each["title"] for each in receiver.received] == ["Done"]


def test_a_machine_that_slept_while_sending_an_alert_leaves_it_to_the_one_that_took_over(
    studio, settings, monkeypatch
):
    settings.NOTIFY_URLS, sent = ["json://first", "json://second"], []

    def send(target, *_content):
        sent.append(target)
        if len(sent) == 1:  # This machine sleeps here, and the other finds the lease run out.
            delivery.deliver(Notification.objects.get())
            return False
        return True

    monkeypatch.setattr(delivery, "_send", send)
    outbox.notify(key="once", title="Done")

    delivery.deliver(Notification.objects.get())

    assert sent.count("json://second") == 1 and Notification.objects.get().due_at is None


def test_every_machine_reads_a_schedule_in_the_first_ones_time_zone(studio, settings):
    Machine.objects.filter(name="laptop").update(time_zone="Asia/Tokyo")
    Machine.objects.filter(name="studio").update(time_zone="UTC")
    settings.MACHINE, settings.TIME_ZONE = "studio", "UTC"

    assert next_run("0 7 * * *").astimezone(UTC).hour == 22


def test_a_job_is_not_deleted_after_its_caller_gave_up(abandoned_call, make_repo, make_job):
    job = make_job(make_repo(), prepared=True, status="done")

    with pytest.raises(Refusal, match="away"):
        delete_job(job_id=job.pk, by=OWNER)

    assert Job.objects.exists() and job.workspace().path.is_dir()


def test_what_needs_a_sleeping_machines_checkout_is_neither_stored_nor_done_here(studio, make_repo):
    repo = make_repo(machine="studio")
    push = Push.objects.create(repo=repo, branch="main", state="failed")
    registry.note_away("studio")

    for action in (
        partial(merging.retry_push, push_id=push.pk),
        partial(try_command, repo=repo, command="ls"),
        partial(grant_toolchains, repo_id=repo.pk, among=["~/.cargo"]),
    ):
        with pytest.raises(Refusal, match="studio, which is away"):
            action(by=OWNER)
    assert Push.objects.get().state == "failed"


def test_a_job_is_not_reverted_in_the_checkout_that_its_repo_has_left(studio, make_repo, make_job):
    job = make_job(make_repo(), prepared=True, status="merged")
    Repo.objects.update(machine="studio")

    with pytest.raises(Refusal, match="has moved to the machine studio"):
        merging.revert_job(job_id=job.pk, by=OWNER)


def test_a_dry_run_can_travel(make_repo):
    result = try_command(repo=make_repo(), command="zip -r a.zip . && cat /etc/hosts", by=OWNER)

    assert SignedPackage.loads(SignedPackage.dumps(result)) == result


def test_retiring_leaves_nothing_that_only_that_machine_could_end(studio, make_repo, make_job):
    repo = make_repo(machine="studio")
    job = make_job(repo, machine="studio", status="done", merge_intent={"kind": "merge", "by": "owner"})
    Push.objects.create(repo=repo, branch="main")
    registry.note_away("studio")

    retire_machine(name="studio", by=OWNER)

    assert cancel_job(job_id=job.pk, by=OWNER).status == "cancelled"
    assert Push.objects.get().state == "failed" and count_needs() == 0
    assert list(routine_problems(Routine(name="r", repo=repo, brief="b", cron="@daily"))) == ["repo"]


def test_a_renamed_machine_keeps_its_repos_and_jobs(studio, make_repo, make_job, settings):
    Machine.objects.all().delete()
    registry.join()
    job = make_job(make_repo())

    settings.MACHINE = "desk"
    registry.join()

    assert Job.objects.values_list("machine", "repo__machine").get(pk=job.pk) == ("desk", "desk")
    assert [str(each) for each in Machine.objects.all()] == ["desk"]
    assert (paths.data_folder() / "machine").read_text() == "desk"


def test_a_transaction_that_was_slept_through_counts_as_a_lost_connection():
    cause = Exception()
    cause.sqlstate, error = "25P03", connection.Database.Error()
    error.__cause__ = cause

    assert reconnecting.is_disconnect(error)


class TestFileLinks:
    @pytest.fixture
    def memo(self, db):
        attachment = Attachment.objects.create(name="memo.txt", size=3)
        attachment.file.write_text("low")
        return {"kind": "attachment", "attachment_id": attachment.pk}

    def get(self, client, token):
        return client.get(f"/{files.PATH}{token}")

    def test_a_link_serves_its_file_without_a_login(self, client, memo, settings):
        assert b"".join(self.get(client, files.sign(settings.MACHINE, memo)).streaming_content) == b"low"

    def test_a_link_is_for_one_machine_one_file_and_a_short_time(self, client, memo, settings, monkeypatch):
        token, other = (files.sign(settings.MACHINE, each) for each in (memo, {**memo, "attachment_id": 0}))
        spliced = f"{other.partition(':')[0]}:{token.partition(':')[2]}"
        refused = [self.get(client, each).status_code for each in (files.sign("other", memo), spliced, "x")]
        monkeypatch.setattr(files, "LINK_SECONDS", -1)

        assert [*refused, self.get(client, token).status_code] == [403] * 4

    @pytest.mark.parametrize("name", ["../../../../secret", "link", "/etc/hostname"])
    def test_no_name_leads_out_of_a_jobs_out_folder(self, client, make_repo, make_job, settings, name):
        job = make_job(make_repo(), mode="staged")
        (out := job.workspace().path / "out").mkdir(parents=True)
        (secret := paths.data_folder() / "secret").write_text("key")
        (out / "link").symlink_to(secret)

        token = files.sign(settings.MACHINE, {"kind": "output", "job_id": job.pk, "name": name})

        assert self.get(client, token).status_code == 404
