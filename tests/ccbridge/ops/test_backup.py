import io
import json
import shutil
import tarfile
import threading
from pathlib import Path

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from ccbridge.core import locks
from ccbridge.core.actors import OWNER
from ccbridge.core.models import PushSubscription, VapidKey
from ccbridge.core.notifications.delivery import send_test
from ccbridge.ops import archive, backup, stopping
from repos.models import Repo
from tests.support.commands import refused, run
from tests.support.helpers import write

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def repo(make_repo, data_dir):
    repo = make_repo("アルバム", human_queue="state/queue.md")
    write(repo.path, {"state/queue.md": "## [ ] mic: Buy one\n"})
    write(data_dir, {"secret_key": "first", "repos/アルバム/memory.md": "Take 3"})
    write(data_dir, {"claude.env": "ANTHROPIC_API_KEY=sk-secret", ".env": "HF_TOKEN=sk-secret"})
    return repo


@pytest.fixture
def file(repo, tmp_path):
    run("backup", file := tmp_path / "バックアップ 1.tar.gz")
    return file


def members(file):
    with tarfile.open(file) as content:
        return {member.name: content.extractfile(member).read() for member in content}


def rewrite(file, files):
    with tarfile.open(file, "w:gz") as content:
        for name, data in files.items():
            (header := tarfile.TarInfo(name)).size = len(data)
            content.addfile(header, io.BytesIO(data))


def test_a_backup_is_private_and_never_holds_claude_env(file):
    content = members(file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert {name for name in content if not name.startswith("db.")} == {
        "ccbridge-backup.json",
        "secret_key",
        "machine",
        "repos/アルバム/human-queue.md",
        "repos/アルバム/memory.md",
    }
    assert not any(b"sk-secret" in data for data in content.values())


def test_a_phone_still_gets_alerts_after_a_restore(repo, tmp_path, push_service):
    push_service.subscribe("phone")
    run("backup", file := tmp_path / "backup.tar.gz")
    for model in (VapidKey, PushSubscription):
        model.objects.all().delete()

    run("restore", file)

    send_test(by=OWNER)
    assert len(push_service.received) == 1


def test_restore_brings_all_back_and_keeps_what_it_replaces(file, repo, data_dir, make_repo):
    queue = Path(repo.path, "state/queue.md")
    make_repo("later")
    write(data_dir, {"secret_key": "second", queue: "edited"})
    queue.chmod(0o664)
    (data_dir / "repos/アルバム/memory.md").unlink()

    printed = run("restore", file)

    assert [repo.name for repo in Repo.objects.all()] == ["アルバム"]
    assert (data_dir / "secret_key").read_text() == "first"
    assert (data_dir / "repos/アルバム/memory.md").read_text() == "Take 3"
    assert (queue.read_text(), queue.stat().st_mode & 0o777) == ("## [ ] mic: Buy one\n", 0o664)
    [kept] = (data_dir / "backups").iterdir()
    assert str(kept) in printed
    assert (kept / "secret_key").read_text() == "second"
    assert (kept / "repos/アルバム/human-queue.md").read_text() == "edited"
    assert "sk-secret" in (data_dir / "claude.env").read_text()


def test_restore_names_the_jobs_that_will_go_on(repo, make_job, tmp_path):
    jobs = [make_job(repo, status=status) for status in ("queued", "done", "running")]
    run("backup", file := tmp_path / "b")
    assert f"starts: {jobs[0].pk}, {jobs[2].pk}." in run("restore", file)


def test_a_queue_file_whose_checkout_is_gone_waits_beside_what_was_replaced(file, repo, data_dir):
    shutil.rmtree(repo.path)
    assert "was not restored" in run("restore", file)
    [waiting] = data_dir.glob("backups/*/not-restored/repos/*/human-queue.md")
    assert "Buy one" in waiting.read_text()
    assert not Path(repo.path).exists()


def test_a_link_in_place_of_a_queue_file_is_neither_read_nor_written(file, repo, data_dir, tmp_path):
    queue = Path(repo.path, "state/queue.md")
    queue.unlink()
    queue.symlink_to(data_dir / "claude.env")
    assert f"Left out {queue}" in run("backup", tmp_path / "second")
    assert not any(b"sk-secret" in data for data in members(tmp_path / "second").values())
    assert "was not restored" in run("restore", file)
    assert (data_dir / "claude.env").read_text() == "ANTHROPIC_API_KEY=sk-secret"


def test_backup_replaces_only_an_earlier_backup(file, tmp_path, data_dir):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for target, fix in {
        notes: "not a backup",
        tmp_path: "is a folder",
        tmp_path / "a/b": "no folder",
    }.items():
        with refused(fix):
            run("backup", target)
    assert notes.read_text() == "mine"
    write(data_dir, {"secret_key": "second"})
    run("backup", file)
    assert members(file)["secret_key"] == b"second"


def test_a_backup_that_fails_leaves_the_earlier_one_whole(file, monkeypatch, data_dir):
    def fill_the_disk(folder, output, **manifest):
        output.write(b"half")
        raise OSError(28, "No space left on device")

    before = file.read_bytes()
    monkeypatch.setattr(archive, "pack", fill_the_disk)
    with refused("not written", "No space left"):
        run("backup", file)
    assert file.read_bytes() == before
    assert [*file.parent.glob(".ccbridge-*"), *data_dir.glob("backups/*")] == []


def test_a_faulty_backup_is_refused_and_changes_nothing(file, data_dir, make_repo):
    whole, content = file.read_bytes(), members(file)
    manifest = json.loads(content["ccbridge-backup.json"])
    database = next(name for name in content if name.startswith("db."))

    def stating(**fields):
        return {**content, "ccbridge-backup.json": json.dumps({**manifest, **fields}).encode()}

    others = {name: digest for name, digest in manifest["digests"].items() if name != database}
    faults = [
        (b"", "damaged"),
        (b"hello", "damaged"),
        (whole[: len(whole) // 2], "damaged"),
        ({"notes.txt": b"mine"}, "not a cc-bridge backup"),
        ({**content, "secret_key": b"other"}, "damaged"),
        ({name: data for name, data in content.items() if name != database}, "damaged"),
        ({**stating(digests={**manifest["digests"], "../../out": ""}), "../../out": b""}, "damaged"),
        (stating(format=2), "later version"),
        (stating(migrations=["jobs.9999_future"]), "later version"),
        (stating(database="Other", digests=others), "CCBRIDGE_DATABASE_URL"),
    ]
    make_repo("later")
    for fault, fix in faults:
        file.write_bytes(fault) if isinstance(fault, bytes) else rewrite(file, fault)
        with refused(fix):
            run("restore", file)
    with refused("cannot be read"):
        run("restore", file.with_name("missing"))
    assert Repo.objects.count() == 2
    assert [*data_dir.glob("backups/*"), *data_dir.glob("out")] == []


def test_restore_refuses_a_running_job_but_waits_for_a_runner_that_is_leaving(file, monkeypatch):
    lock = locks.try_lock("job-7")
    with monkeypatch.context() as patch, refused("Job 7 is still running"):
        patch.setattr(stopping, "RUNNER_EXIT_SECONDS", 0)
        run("restore", file)
    threading.Timer(0.3, lock.close).start()
    assert "Restored" in run("restore", file)


def test_backups_before_a_migration_keep_one_for_each_of_the_last_schemas(repo, data_dir, monkeypatch):
    times = iter(range(10, 99))
    monkeypatch.setattr(backup, "timestamp", lambda: next(times))
    recorder, files = MigrationRecorder(connection), []
    try:
        for number in range(7):
            recorder.record_applied("trial", str(number))
            files.append(backup.backup_before_migration())
        retries = [backup.backup_before_migration() for _ in range(2)]
    finally:
        recorder.migration_qs.filter(app="trial").delete()
    assert sorted(data_dir.glob("backups/*")) == [*files[2:6], retries[-1]]
    assert members(retries[-1])["secret_key"] == b"first"
