import random
import re
from pathlib import Path

from ccbridge import web
from jobs.models import Event, Job
from tests.jobs.admin import stage


def test_a_cold_job_page_is_under_50_kb(owner, repo):
    dice = random.Random(1)

    def japanese(length):
        """Random, so that it compresses worse than any real text."""
        return "".join(chr(dice.randrange(0x3041, 0x3094)) for _ in range(length))

    job = stage.finished(repo, f"{japanese(5000)}\n\n{stage.QUESTIONS}", {"a.py": "a = 1\n" * 5000})
    numbers = range(job.last_seq + 1, 201)
    Event.objects.bulk_create(Event(job=job, seq=n, kind="tool_result", text=japanese(3000)) for n in numbers)
    Job.objects.update(last_seq=200)

    html = owner.get(job.page).text
    addresses = [job.page, *re.findall(r'<(?:script|link)[^>]*? (?:src|href)="([^"]+)"', html)]
    sizes = {url: len(owner.get(url, headers={"Accept-Encoding": "gzip"}).getvalue()) for url in addresses}

    assert 'data-seq="200"' in html and any("phone.js" in url for url in sizes)
    assert sum(sizes.values()) < 50_000, sizes


def test_no_script_nests_template_literals():
    """The minifier would take the inner one for code."""
    scripts = list(Path(web.__file__).parent.glob("static/ccbridge/*.js"))
    assert scripts and [each.name for each in scripts if re.search(r"\$\{[^}]*`", each.read_text())] == []
