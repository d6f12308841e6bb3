"""Searching a repo, and reading a job's branch, through REST and MCP."""

import unicodedata
from pathlib import Path

import pytest

from repos.git import search
from tests.support.helpers import commit, git, write


@pytest.fixture
def found(api, repo):
    def find(q, **query):
        answer = api.get("/repos/app/search", params={"q": q, **query})
        assert answer.status_code == 200, answer.text
        return [tuple(item.values()) for item in answer.json()["items"]]

    return find


def test_text_is_literal_and_found_however_it_was_saved(found, repo):
    for setting in ("grep.patternType=perl", "grep.column=true", "color.grep=always"):
        git(repo.path, "config", *setting.split("="))
    decomposed = unicodedata.normalize("NFD", "ボーカル")
    commit(
        repo.path,
        {
            "a:b\n.txt": "cost a.*[x] --all\ncost abbx\n",
            "windows.txt": "\ufeffÉté BPM 120\r\n".encode(),
            "mac.txt": decomposed,
            "long.js": "x" * 50_000 + "needle" + "y" * 50_000,
        },
    )
    assert found("a.*[x]") == found("--all") == [("a:b\n.txt", 1, "cost a.*[x] --all")]
    assert found("été bpm") == found("ＢＰＭ") == [("windows.txt", 1, "Été BPM 120")]
    assert found("ボーカル") == [("mac.txt", 1, decomposed)]
    assert found("needle") == [("long.js", 1, f"…{'x' * 100}needle{'y' * 194}…")]
    assert found("nowhere") == []


def test_a_glob_narrows_the_search(found, repo):
    everything = ["a.md", "b.txt", "docs/c.md", "docs/notes/d.md"]
    commit(repo.path, dict.fromkeys(everything, "tempo"))
    for glob, paths in {
        "*.md": ["a.md", "docs/c.md", "docs/notes/d.md"],
        "*.{md,txt}": everything,
        ".": everything,
        "docs/*.md": ["docs/c.md"],
        "./docs/**/*.md": ["docs/c.md", "docs/notes/d.md"],
        "notes/": ["docs/notes/d.md"],
        ":!a.md": [],
    }.items():
        assert [path for path, _line, _text in found("tempo", glob=glob)] == paths, glob


def test_a_search_shows_no_secret_and_nothing_untracked(found, repo):
    repo.env = {"API_TOKEN": "hush-0123456789"}
    repo.save()
    Path(repo.path, "link").symlink_to(".env")
    tracked = {"web/.env.local": "hush", "tls/site.pem": "hush", "cover.bin": b"\0hush"}
    commit(repo.path, {**tracked, ".env.example": "hush=", "app.py": "token = 'hush-0123456789'"})
    write(repo.path, {".env": "hush", "draft.md": "hush", "README.md": "hush"})
    assert found("hush") == [(".env.example", 1, "hush=")]
    assert found("token =") == [("app.py", 1, "token = '[secret]'")]


def test_a_chat_finds_a_note_and_pages_through_many_matches(chat, api, repo, monkeypatch):
    note = chat("save_note", repo="app", title="Tempo", text="We settled on 96 BPM.")
    assert chat("search_repo", repo="app", q="96 bpm")["items"] == [
        {"path": note["path"], "line": 3, "text": "We settled on 96 BPM."}
    ]
    commit(repo.path, {"many.txt": f"la {'x' * 200}\n" * 120})
    pages = chat.pages("search_repo", repo="app", q="la x")
    assert [item["line"] for page in pages for item in page["items"]] == list(range(1, 121))
    assert "cut" not in pages[0]
    monkeypatch.setattr(search, "_MAX_OUTPUT_BYTES", 1000)
    assert chat("search_repo", repo="app", q="la x")["cut"]


def test_a_jobs_branch_is_read_and_searched(chat, api, found, repo, finished, make_job, make_repo):
    write(finished.workspace().path, {"draft.txt": "la la"})
    assert (found("la la"), found("la la", job=finished.pk)) == ([], [("song.txt", 1, "la la")])
    file = chat("read_repo_file", repo="app", path="song.txt", job=finished.pk)
    assert (file["text"], file["branch"]) == ("la la\n", finished.branch)
    assert chat("search_repo", repo="app", q="la la", job_id=finished.pk)["count"] == 1

    def read(job, path="song.txt"):
        return api.get("/repos/app/files", params={"path": path, "job": job.pk}).json()

    assert read(finished)["text"] == "la la\n"
    assert read(finished, "draft.txt")["code"] == "not_found"
    assert read(make_job(repo, prepared=True, mode="direct"), "README.md")["branch"] == "main"
    assert read(make_job(repo))["code"] == read(make_job(repo, mode="staged"))["code"] == "no_branch"
    assert "belongs to the repo other" in read(make_job(make_repo("other")))["detail"]


def test_a_bad_search_is_refused(api, repo):
    bad = [
        {},
        {"q": " "},
        {"q": "a\n\nb"},
        {"q": "a" * 201},
        {"q": "a", "glob": "../*"},
        {"q": "a", "job": "x"},
    ]
    assert [api.get("/repos/app/search", params=query).status_code for query in bad] == [422] * len(bad)
    assert api.get("/repos/app/search?q=a&job=999").status_code == 404
    assert api.get("/repos/app/search?q=a%00b&glob=%00").json()["count"] == 0
