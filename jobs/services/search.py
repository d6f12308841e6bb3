"""Finds jobs by their words, repo and number, for the page, REST and MCP alike."""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from django.db import connection, transaction
from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.expressions import RawSQL

from ccbridge.core.text import storable
from jobs.models import Decision, DecisionKind, Job, JobWords, Message, Run
from jobs.models.job import UNSEARCHED
from repos.models import Repo

MAX_QUERY = 200
_BATCH = 50
_NUMBER = re.compile(r"#?([0-9]{1,18})")
_JOINED_NUMBER = re.compile(r"(?=#[0-9]+\b)")
_QUOTES = '"“”「」'
_PHRASE = re.compile(r'(?<!\S)["“「]([^"“”「」]+)["”」](?!\S)')
# A phone types a curly apostrophe, and an emoji may carry a variation selector.
_LOOKALIKES = str.maketrans({"’": "'", "\u200b": None, "\ufeff": None, "\ufe0f": None})
# Normalising is quadratic in a run of combining marks, so it goes by pieces that end where a word does.
_PIECE = re.compile(r".{1,300}[^\s、。]{0,700}", re.DOTALL)


def search_jobs(jobs: QuerySet[Job], query: str) -> QuerySet[Job]:
    """Keeps the jobs that have every word of the query. They come newest first, after any that it numbers."""
    typed = _folded(storable(query[:MAX_QUERY]))
    if not (words := {word.strip(_QUOTES) or word for word in _JOINED_NUMBER.sub(" ", typed).split()}):
        return jobs.order_by("-pk")
    update_index()
    repos = {pk: _folded(name) for pk, name in Repo.objects.values_list("pk", "name")}
    numbers = {word: int(found[1]) for word in words if (found := _NUMBER.fullmatch(word))}
    for word in words:
        named = [pk for pk, name in repos.items() if word in (name, *re.split(r"[\W_]+", name))]
        jobs = jobs.filter(Q(pk__in=_jobs_with(word, numbers.get(word, 0))) | Q(repo__in=named))
    if phrases := {" ".join(parts) for each in _PHRASE.findall(typed) if len(parts := each.split()) > 1}:
        jobs = jobs.filter(pk__in=_with_phrases(list(jobs.values_list("pk", flat=True)), phrases))
    first = [Case(When(pk__in=numbers.values(), then=0), default=1)] if numbers else []
    return jobs.order_by(*first, "-pk")


def update_index() -> None:
    """Stores the words of the jobs that have changed.

    Whatever adds to a job's text also logs an event. So nothing that writes a job has to know of search,
    not even a runner of an earlier release.
    """
    changed = sorted(Job.objects.filter(UNSEARCHED).values_list("pk", flat=True))
    for start in range(0, len(changed), _BATCH):
        _store_words(changed[start : start + _BATCH])


@transaction.atomic
def _store_words(ids: list[int]) -> None:
    jobs = Job.objects.filter(pk__in=ids)
    words: dict[int, set[str]] = defaultdict(set)
    for job_id, text in _texts(jobs.select_for_update(no_key=True), ids):
        words[job_id].update(text.split())
    JobWords.objects.bulk_create(
        (JobWords(job_id=job_id, text=" ".join(sorted(each)) + " ") for job_id, each in words.items()),
        update_conflicts=True,
        unique_fields=["job"],
        update_fields=["text"],
    )
    jobs.update(searched_seq=F("last_seq"))


def _with_phrases(ids: list[int], phrases: set[str]) -> list[int]:
    """Reads the jobs' texts, since the index does not keep the order of words."""
    found: dict[int, set[str]] = defaultdict(set)
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        for job_id, text in _texts(Job.objects.filter(pk__in=batch), batch):
            found[job_id].update(filter(" ".join(text.split()).__contains__, phrases))
    return [job_id for job_id in ids if found[job_id] == phrases]


def _texts(jobs: QuerySet[Job], ids: list[int]) -> Iterator[tuple[int, str]]:
    """Yields each folded text of `jobs`, whose ids are `ids`, with the id of its job."""
    answered = Decision.objects.filter(job__in=ids).exclude(kind=DecisionKind.REQUEST)
    sources = (
        jobs.order_by("pk").values_list("pk", "title", "brief"),
        Run.objects.filter(job__in=ids).values_list("job", "report"),
        Message.objects.filter(job__in=ids).values_list("job", "text"),
        answered.values_list("job", "answer"),
    )
    for rows in sources:
        for job_id, *texts in rows.iterator(_BATCH):
            yield from ((job_id, _folded(text)) for text in texts)


def _folded(text: str) -> str:
    """Evens out case, width and composition. Folding the case can decompose a letter again."""
    pieces = (unicodedata.normalize("NFKC", piece).casefold() for piece in _PIECE.findall(text))
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces).translate(_LOOKALIKES)


def _jobs_with(word: str, number: int) -> RawSQL | QuerySet[JobWords, int]:
    """Returns the ids of the jobs that have the word, and `number`."""
    if connection.vendor != "sqlite" or len(word) == 1:
        return JobWords.objects.filter(Q(text__contains=word) | Q(job=number)).values_list("job", flat=True)
    if len(word) == 2:  # It begins a trigram, since a space follows every stored word.
        sql = "SELECT doc FROM jobs_trigram_places WHERE term >= %s AND term <= %s UNION ALL SELECT %s"
        return RawSQL(sql, [word, word + chr(sys.maxunicode), number])
    sql = "SELECT rowid FROM jobs_trigrams WHERE jobs_trigrams MATCH %s UNION ALL SELECT %s"
    return RawSQL(sql, ['"{}"'.format(word.replace('"', '""')), number])
