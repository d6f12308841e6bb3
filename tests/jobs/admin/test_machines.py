"""The pages while another machine is away."""

import pytest
from playwright.sync_api import expect

from ccbridge.core.machines import registry
from jobs.models import Job, MachineHold
from repos.models import Repo
from tests.jobs.admin.scenes import a_day
from tests.support.browser import assert_fits_a_phone


@pytest.fixture
def away(live_server, make_repo, studio):
    """A day's jobs, all on a machine that has gone to sleep."""
    a_day(make_repo)
    for model in (Job, Repo):
        model.objects.update(machine="studio")
    MachineHold.objects.create(machine="studio", reason="login", detail="Log in again.")
    registry.note_away("studio")


def test_every_page_of_an_absent_machine_says_so(away, owner):
    jobs = Job.objects.all()
    artifacts = [f"/admin/artifacts/artifact/{each.pk}/" for job in jobs for each in job.artifacts.all()]
    repos = [f"/admin/repos/repo/{repo.pk}/" for repo in Repo.objects.all()]

    for page in (*(f"/admin/jobs/job/{job.pk}/" for job in jobs), *artifacts[:2], *repos):
        assert "is away" in owner.get(f"{page}change/").text, page
    assert owner.get(f"/admin/jobs/job/{jobs[0].pk}/diff/", {"path": "a"}).status_code == 409
    assert owner.get("/admin/jobs/job/add/").status_code == 200


def test_a_machine_that_will_not_be_back_is_retired_from_its_page(away, visit):
    page = visit("/admin/core/machine/")
    studio = page.locator("[data-machine=studio]")
    studio.locator("summary").click()
    assert_fits_a_phone(page)

    studio.get_by_role("button", name="Retire this machine").click()

    expect(studio.locator(".badge")).to_have_text("retired")
    assert not Job.objects.filter(status__in=["queued", "running"]).exists()
