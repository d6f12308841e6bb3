import os
import unicodedata
from pathlib import Path

import pytest

from artifacts import collection, problems
from artifacts.api import ArtifactOut
from artifacts.collection import missing_artifacts
from artifacts.roots import Roots
from tests.support.helpers import write


def content(artifact):
    with artifact.open() as file:
        return file.read()


def nfd(text):
    return unicodedata.normalize("NFD", text)


def test_d3_each_refused_entry_says_why(studio):
    write(studio.root, {"secret.txt": "secret", "アルバム 1-old/a.txt": "secret"})
    (studio.path / "link.txt").symlink_to(studio.root / "secret.txt")
    (studio.path / "up").symlink_to(studio.root)
    (studio.path / "loop").symlink_to("loop")
    (studio.path / "out").mkdir()
    os.mkfifo(studio.path / "pipe.wav")
    expected = {
        "../secret.txt": problems.OUTSIDE,
        "../アルバム 1-old/a.txt": problems.OUTSIDE,
        "/etc/passwd": problems.OUTSIDE,
        "link.txt": problems.LINK_LEAVES,
        "up/secret.txt": problems.LINK_LEAVES,
        "loop": problems.REPLACED_BY_LINK,
        "missing.wav": problems.MISSING,
        "pipe.wav/a": problems.MISSING,
        "nul\0.wav": problems.MISSING,
        "\ud800.wav": problems.MISSING,
        "あ" * 300: problems.MISSING,
        "a/" * 500_000: problems.MISSING,
        "out/": problems.FOLDER,
        ".": problems.FOLDER,
        "pipe.wav": problems.SPECIAL,
    }
    artifacts = studio.report(*expected)
    assert [artifact.current_problem() for artifact in artifacts] == list(expected.values())
    assert not any(ArtifactOut.of(each).url or each.is_kept or each.size for each in artifacts)


@pytest.mark.parametrize("swapped", ["out", "out/mix.wav"])
def test_d3_a_link_swapped_in_between_check_and_open_is_not_followed(studio, monkeypatch, swapped):
    write(studio.root, {"elsewhere/out/mix.wav": "secret"})
    resolve = Roots.resolve

    def resolve_then_swap(roots, listed):
        real = resolve(roots, listed)
        (studio.path / swapped).rename(studio.path / "aside")
        (studio.path / swapped).symlink_to(studio.root / "elsewhere" / swapped)
        return real

    monkeypatch.setattr(Roots, "resolve", resolve_then_swap)
    assert studio.one("out/mix.wav", "mix").problem == problems.REPLACED_BY_LINK


def test_a_link_that_stays_inside_is_served(studio):
    studio.write({"takes/3.wav": "three"})
    (studio.path / "latest.wav").symlink_to("takes/3.wav")
    assert content(studio.one("latest.wav")) == b"three"


@pytest.mark.parametrize("listed", [".git/config", ".GIT/config", "vendor/lib/.Git/config", "sub/.git"])
def test_git_is_never_served_in_any_letter_case(studio, listed):
    assert studio.one(listed, "token").problem == problems.IN_GIT
    (studio.path / "link.txt").symlink_to(listed)
    assert studio.one("link.txt").problem == problems.IN_GIT


def test_names_that_only_start_like_git_are_served(studio):
    assert content(studio.one(".github/.gitignore", "out")) == b"out"


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("extra_paths", None),
        ("read_only_paths", None),
        ("sandbox_read", problems.OUTSIDE),
        ("sandbox_write", problems.OUTSIDE),
    ],
)
@pytest.mark.parametrize("spelling", ["~/Music/a.wav", "~//Music/a.wav", "{}/Music/a.wav", "/{}/Music/a.wav"])
def test_only_extra_and_read_only_paths_add_roots(studio, setting, problem, spelling):
    write(Path.home(), {"Music/a.wav": "a"})
    setattr(studio.repo, setting, ["~/Music"])
    assert studio.one(spelling.format(Path.home())).current_problem() == problem


def test_a_granted_folder_may_be_the_owners_link_to_another_disk(studio):
    write(studio.root, {"disk/a.wav": "a"})
    (studio.path / "originals").symlink_to(studio.root / "disk")
    studio.repo.read_only_paths = ["originals"]
    assert content(studio.one("originals/a.wav")) == b"a"


def test_a_sandboxed_job_cannot_move_a_root_with_a_link(studio):
    write(studio.root, {"private/a.wav": "secret"})
    (studio.path / "originals").symlink_to(studio.root / "private")
    studio.repo.read_only_paths, studio.sandboxed = ["originals"], True
    assert studio.one("originals/a.wav").problem == problems.LINK_LEAVES


def test_of_the_data_folder_only_the_jobs_own_workspace_is_served(studio, data_dir):
    context = studio.workspace.context
    studio.path = context.folder / "workspace"
    studio.repo.extra_paths = [str(data_dir.parent), str(data_dir / "jobs")]
    write(data_dir, {"secret_key": "s", "jobs/9-other/workspace/a.wav": "s"})
    write(context.scratch, {"a.wav": "a"})
    assert content(studio.one("a.wav", "mine")) == b"mine"
    assert studio.one(data_dir / "secret_key").problem == problems.IN_DATA_FOLDER
    assert studio.one("../../9-other/workspace/a.wav").problem == problems.IN_DATA_FOLDER
    assert studio.one(context.scratch / "a.wav").problem == problems.IN_SCRATCH


def test_a_checkout_that_holds_the_data_folder_does_not_expose_it(studio, data_dir):
    studio.path = data_dir.parent
    assert studio.one("data/secret_key", "s").problem == problems.IN_DATA_FOLDER
    assert studio.one("DATA/secret_key").problem == problems.IN_DATA_FOLDER


def test_a_workspace_swapped_for_a_link_opens_nothing(studio, data_dir):
    write(data_dir, {"jobs/9-other/a.txt": "secret"})
    studio.path = data_dir / "jobs" / "workspace"
    studio.path.symlink_to(data_dir / "jobs/9-other")
    assert studio.one("a.txt").problem == problems.IN_DATA_FOLDER


@pytest.mark.parametrize(
    "on_disk", ["デモ/ボーカル.wav", nfd("デモ/ボーカル.wav"), nfd("デモ") + "/ボーカル.wav"]
)
@pytest.mark.parametrize("listed", ["デモ/ボーカル.wav", nfd("デモ/ボーカル.wav")])
def test_g7_japanese_names_are_found_in_either_form(studio, on_disk, listed):
    studio.write({on_disk: "voice"})
    for spelling in (listed, f"{nfd(str(studio.path))}/{listed}"):
        artifact = studio.one(spelling)
        assert (artifact.path, content(artifact)) == (spelling, b"voice")
        assert missing_artifacts(studio.workspace, [spelling]) == []
    assert len(collection.latest_artifacts(studio.job.pk)) == 1


def test_missing_means_that_nothing_is_there(studio):
    studio.write({"out/a.wav": "a", "../outside.txt": "b"})
    (studio.path / "dangling").symlink_to("nowhere")
    listed = ["out/a.wav", "out", "../outside.txt", "out/b.wav", "dangling", "../nothing.txt", "x" * 300]
    assert missing_artifacts(studio.workspace, listed) == listed[3:]


def test_a_sandboxed_job_is_not_told_what_exists_outside(studio):
    studio.sandboxed = True
    assert missing_artifacts(studio.workspace, ["../nothing.txt", "b.wav"]) == ["b.wav"]
