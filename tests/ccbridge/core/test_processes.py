import os
import subprocess
import sys
import time

import psutil
import pytest

from ccbridge.core import posix_sessions, processes
from jobs.queue.terminals import claude_processes_in
from tests.support.helpers import eventually

MARK = "mark-of-this-test"


@pytest.fixture
def start():
    """Runs a script in a session of its own, and returns the session's id and the process that it names."""
    started = []

    def run(script):
        options = {"env": {}, "stdout": subprocess.PIPE, "start_new_session": True}
        with (shell := subprocess.Popen(["/bin/sh", "-c", script], **options)).stdout as output:
            started.append((shell, process := psutil.Process(int(output.readline()))))
        if process.pid != shell.pid:
            shell.wait()
        return shell.pid, process

    yield run
    for shell, process in started:
        processes.end([process])
        shell.wait()


ORPHAN, LEADER = "sleep 300 & echo $!", "echo $$; exec sleep 300"


def test_a_recorded_session_is_ended_with_no_mark_in_sight_and_no_other_is(start, tmp_path):
    posix_sessions.open_records(MARK, in_sandbox := tmp_path / "a job's")
    places = {ORPHAN: posix_sessions.folder_of(MARK), LEADER: in_sandbox}
    ours = [start(f"{posix_sessions.recording_command(places[each])}; {each}")[1] for each in places]
    _, other = start(ORPHAN)
    posix_sessions.record(MARK, os.getsid(0))

    assert processes.marked(MARK) == set(ours)
    processes.end_marked(MARK)
    assert processes.wait_for_exit([*ours, other], 0) == [other]
    assert posix_sessions.recorded_marks() == set()


@pytest.mark.parametrize(("script", "shift"), [(LEADER, 30), (ORPHAN, -120)], ids=["newer", "older"])
def test_another_session_with_the_recorded_id_is_left_alone(start, monkeypatch, script, shift):
    posix_sessions.record(MARK, start(script)[0])
    create_time = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: create_time(process) + shift)
    assert posix_sessions.members(MARK) == set()
    assert list(posix_sessions.folder_of(MARK).iterdir()) == []


def test_a_record_from_before_a_reboot_names_nothing(start, monkeypatch):
    posix_sessions.record(MARK, start(ORPHAN)[0])
    monkeypatch.setattr(psutil, "boot_time", lambda: time.time() + 1)
    assert posix_sessions.members(MARK) == set()


def test_what_setup_leaves_behind_is_found_by_its_session(make_repo, make_job, as_job):
    job = make_job(make_repo(), prepared=True)
    orphan = psutil.Process(int(as_job(job, "env -i sleep 300 & echo $!")))
    processes.end_marked(job.key)
    assert processes.wait_for_exit([orphan], 0) == []


def test_a_process_that_psutil_cannot_read_stops_nothing(start, monkeypatch, tmp_path):
    def unreadable(process):
        raise SystemError("<built-in function proc_environ> returned a result with an exception set")

    session, orphan = start(ORPHAN)
    posix_sessions.record(MARK, session)
    for name in ("environ", "cmdline"):
        monkeypatch.setattr(psutil.Process, name, unreadable)
    assert claude_processes_in([str(tmp_path)]) == {}
    processes.end_marked(MARK)
    assert processes.wait_for_exit([orphan], 0) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only there is a process a zombie before all its threads")
def test_a_zombie_whose_last_thread_still_holds_its_locks_is_waited_for():
    script = (
        "import ctypes, threading, time; threading.Thread(target=time.sleep, args=[300]).start();"
        " ctypes.CDLL(None).pthread_exit(0)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as child:
        try:
            process = psutil.Process(child.pid)
            eventually(lambda: process.status() == psutil.STATUS_ZOMBIE)

            assert processes.wait_for_exit([process], 0) == [process]
            processes.end([process])
            assert processes.wait_for_exit([process], 0) == []
        finally:
            child.kill()
