"""The one search behind the page, REST and MCP."""

import unicodedata

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ccbridge.core.actors import OWNER
from jobs.models import Job, JobWords
from jobs.services.reading import list_jobs
from jobs.services.replies import reply
from tests.jobs.admin import stage
from tests.jobs.admin.test_lists import LIST, linked


@pytest.fixture
def found(owner):
    def search(query):
        page = list_jobs(q=query, limit=30, by=OWNER)
        ids = [job.pk for job in page.items]
        assert (linked(owner.get(LIST, {"q": query}).text), page.count) == (ids, len(ids)), query
        return ids

    return search


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def test_case_width_and_composition_make_no_difference(make_repo, make_job, found):
    spellings = [
        ("Über", "über", "ÜBER", decomposed("über")),
        ("ボーカル", decomposed("ボーカル"), "ﾎﾞｰｶﾙ"),
        ("がぎ", decomposed("がぎ")),
        ("Straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος"),
        ("ＡＰＩ", "api"),
        ("Ж", "ж"),
        ("don't", "don’t"),
    ]
    repo = make_repo()
    make_job(repo, brief="ホーカル かき uber")
    jobs = {same: [make_job(repo, brief=f"前{each}後").pk for each in same] for same in spellings}

    for same, ids in jobs.items():
        assert [found(each) for each in same] == [ids[::-1]] * len(same)


def test_a_query_is_only_text(make_repo, make_job, found):
    repo = make_repo()
    marked = make_job(repo, brief='100% a_c x*y say"so back\\slash NEAR(one) -two')
    make_job(repo, brief="1000 abc xy sayso backslash near one two")

    for query in ("0%", "a_c", "_", "x*y", 'y"s', "k\\s", "NEAR(", "-two", '"100% a_c"', '"'):
        assert found(query) == [marked.pk]
    assert list_jobs(q="a\0c", limit=1, by=OWNER).items == found("9" * 30) == found("a_c abc") == []
    assert len(found("　")) == 2


def test_a_repo_and_a_number_name_a_job(make_repo, make_job, found):
    shop, album = make_repo("Web-Shop"), make_repo("album")
    for pk, repo, brief in [
        (12, shop, ""),
        (13, album, "Like #12"),
        (14, shop, "12 items"),
        (120, album, ""),
    ]:
        make_job(repo, pk=pk, brief=brief)

    for query in ("shop #12", "#12 SHOP", "web-shop#12", "ｓｈｏｐ　＃１２"):
        assert found(query) == [12]
    assert found("12") == found("１２") == [12, 14, 13]
    assert found("#12") == [12, 13]
    assert found("shop") == [14, 12]
    assert found("album #14") == []


def test_what_is_added_after_a_search_is_found_by_the_next(make_repo, found):
    job = stage.start(stage.submit(make_repo()))
    assert found("limiter") == found("softer") == []

    stage.finish(job, "Added a Limiter.")
    assert found("limiter") == [job.pk]
    reply(job_id=job.pk, text="Make it SOFTER.", by=OWNER)
    assert found("softer limiter") == [job.pk]

    with CaptureQueriesContext(connection) as queries:
        list_jobs(q="softer", limit=1, by=OWNER)
    assert all(each["sql"].startswith("SELECT") for each in queries)
    Job.objects.all().delete()
    assert (found("softer"), JobWords.objects.count()) == ([], 0)


def test_long_texts_are_searched_to_their_end(make_repo, make_job, found):
    repo = make_repo()
    marks = make_job(repo, brief="a" + "\u0301\u0316" * 100_000 + " needle")
    song = make_job(repo, brief=decomposed("ボーカルを上げる。" * 500 + "最後のサビ"))

    assert (found("needle"), found("上げる。最後のサビ"), found("サビ")) == ([marks.pk], [song.pk], [song.pk])


def test_words_in_quotes_must_stand_together(make_repo, make_job, found):
    repo = make_repo()
    together, apart = (make_job(repo, brief=text).pk for text in ("Mix the Lead\nvocal", "vocal and lead"))
    assert found("lead vocal") == found('"lead" "vocal"') == found('"lead vocal') == [apart, together]
    assert found('"lead vocal"') == found("mix “LEAD  vocal”") == found("「lead　vocal」") == [together]
    assert found('"vocal lead"') == found('"lead vocal" "and lead"') == []
