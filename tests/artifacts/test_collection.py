import errno
import fcntl
import os
import shutil
import sys

import pytest

from artifacts import collection, problems, store
from artifacts.api import ArtifactOut
from artifacts.collection import latest_artifacts, remove_orphaned_copies
from artifacts.kinds import kind_of
from artifacts.models import Artifact
from artifacts.serving import open_content
from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal
from tests.support.helpers import write


def content(artifact):
    with open_content(artifact_id=artifact.pk, by=OWNER) as file:
        return file.read()


def stored(data_dir):
    return [path for path in (data_dir / "artifacts").rglob("*") if path.is_file()]


def test_d6_both_takes_play_after_an_overwrite(studio):
    first = studio.one("out/mix.wav", "take 1")
    second = studio.one(studio.path / "out/mix.wav", "take 2")
    assert (content(first), content(second)) == (b"take 1", b"take 2")
    assert not first.has_changed()
    assert latest_artifacts(studio.job.pk) == [second]
    assert second.location == first.location


def test_d6_a_rewrite_that_the_files_times_do_not_show_is_a_new_take(studio):
    first = studio.one("mix.wav", "take 2")
    store.copy_path(first.take).chmod(0o600)
    store.copy_path(first.take).write_text("take 1")
    assert (content(studio.one("mix.wav")), content(first)) == (b"take 2", b"take 1")


def test_r5_a_kept_artifact_outlives_its_workspace(studio):
    artifact = studio.one("out/mix.wav", "mix")
    shutil.rmtree(studio.path)
    assert artifact.is_kept
    assert content(artifact) == b"mix"
    assert ArtifactOut.of(artifact).url.endswith(f"/api/v1/artifacts/{artifact.pk}/content")


def test_d3_a_kept_file_swapped_for_a_link_still_gives_its_own_take(studio):
    artifact = studio.one("mix.wav", "mix")
    write(studio.root, {"secret": "secret"})
    (studio.path / "mix.wav").unlink()
    (studio.path / "mix.wav").symlink_to(studio.root / "secret")
    assert content(artifact) == b"mix"


@pytest.mark.parametrize("swapped", ["out", "out/mix.wav"])
def test_d3_a_file_served_in_place_is_refused_once_swapped_for_a_link(studio, in_place, swapped):
    artifact = studio.one("out/mix.wav", "mix")
    write(studio.root, {"out/mix.wav": "secret"})
    (studio.path / swapped).rename(studio.path / "aside")
    (studio.path / swapped).symlink_to(studio.root / swapped)
    assert (artifact.current_problem(), ArtifactOut.of(artifact).url) == (problems.REPLACED_BY_LINK, None)
    with pytest.raises(Refusal, match="link"):
        content(artifact)


def test_a_large_file_is_served_in_place_and_marked_once_changed(studio, in_place, data_dir):
    artifact = studio.one("film.mp4", "cut 1")
    (studio.path / "film.mp4").chmod(0o600)
    assert (artifact.is_kept, artifact.has_changed(), stored(data_dir)) == (False, False, [])
    later = studio.one("film.mp4", "cut 22")
    assert (artifact.has_changed(), content(artifact)) == (True, b"cut 22")
    assert not later.has_changed()
    (studio.path / "film.mp4").unlink()
    assert artifact.current_problem() == problems.GONE
    os.mkfifo(studio.path / "film.mp4")
    assert artifact.current_problem() == problems.SPECIAL


def test_a_file_served_in_place_is_refused_once_its_folder_is_withdrawn(studio, in_place):
    studio.repo.extra_paths = ["../renders"]
    artifact = studio.one("../renders/film.mp4", "cut")
    assert content(artifact) == b"cut"
    studio.repo.extra_paths = []
    assert artifact.current_problem() == problems.OUTSIDE


def test_the_copy_limit_includes_its_own_size(studio, no_clones, monkeypatch):
    monkeypatch.setattr(store, "MAX_COPY_BYTES", 3)
    assert [studio.one(f"{size}.bin", b"x" * size).is_kept for size in (0, 3, 4)] == [True, True, False]


def test_no_copy_is_made_that_would_nearly_fill_the_disk(studio, no_clones, monkeypatch, data_dir):
    monkeypatch.setattr(store, "MIN_FREE_BYTES", shutil.disk_usage(data_dir).total)
    artifact = studio.one("mix.wav", "mix")
    assert (artifact.is_kept, content(artifact)) == (False, b"mix")


def test_a_copy_that_fails_leaves_nothing_and_the_file_plays_in_place(studio, monkeypatch, data_dir):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert content(studio.one("mix.wav", "mix")) == b"mix"
    assert stored(data_dir) == []


def test_a_clone_is_kept_whatever_its_size(studio, monkeypatch):
    def clone(copy, request, source):
        assert request == 0x40049409  # FICLONE
        copy.write(os.pread(source, 100, 0))

    monkeypatch.setattr(store, "MAX_COPY_BYTES", 0)
    if sys.platform == "linux":  # Its usual disks cannot clone; a Mac's can.
        monkeypatch.setattr(fcntl, "ioctl", clone)
    artifact = studio.one("film.mp4", "cut")
    assert (artifact.is_kept, content(artifact)) == (True, b"cut")


def test_an_unchanged_file_is_stored_once(studio, data_dir):
    first = studio.one("mix.wav", "take 1")
    second = studio.one("mix.wav", "take 2")
    again = studio.one("./mix.wav")
    assert len(stored(data_dir)) == 2
    assert again.take == second.take != first.take


def test_a_lost_copy_falls_back_to_the_source(studio, data_dir):
    artifact = studio.one("mix.wav", "mix")
    shutil.rmtree(data_dir / "artifacts")  # As after a restore on another machine.
    assert (artifact.is_kept, content(artifact)) == (False, b"mix")


def test_two_spellings_in_one_report_are_one_artifact(studio):
    studio.write({"a.txt": "a"})
    assert [a.path for a in studio.report("a.txt", "./a.txt", studio.path / "a.txt")] == ["a.txt"]


def test_files_past_the_limit_are_left_out_with_an_explanation(studio):
    artifacts = studio.report(*(f"{number}.txt" for number in range(10_000)))
    assert [a.problem for a in artifacts] == [problems.MISSING] * collection.MAX_PER_RUN + [problems.TOO_MANY]
    assert f" {collection.MAX_PER_RUN} " in problems.TOO_MANY


def test_only_old_copies_without_a_row_are_removed(studio, data_dir):
    shared, orphan, young = (studio.one(name, name) for name in ("shared", "orphan", "young"))
    listed_again = studio.one("shared")
    Artifact.objects.exclude(pk=listed_again.pk).delete()
    draft = store.take_folder(shared.take) / "draft-0-preview.m4a"
    draft.touch()
    for path in (draft, draft.parent, store.take_folder(orphan.take)):
        os.utime(path, (0, 0))
    assert set(remove_orphaned_copies(dry_run=True)) == {draft, store.take_folder(orphan.take)}
    assert orphan.is_kept
    remove_orphaned_copies()
    assert set(stored(data_dir)) == {store.copy_path(shared.take), store.copy_path(young.take)}


def test_reading_needs_the_read_scope(studio):
    with pytest.raises(Refusal, match="read scope"):
        open_content(artifact_id=studio.one("a.txt", "a").pk, by=Actor("token:t", frozenset({"write"})))


def test_the_kind_goes_by_extension_in_any_letter_case():
    names = ["MIX.WAV", "a.b.Mov", "c.svg", "page.html", "a.ts", "docs/README", "a.zip", "wav", "a.wav.exe"]
    kinds = ["audio", "video", "image", "text", "text", "text", "file", "file", "file"]
    assert [kind_of(name) for name in names] == kinds
