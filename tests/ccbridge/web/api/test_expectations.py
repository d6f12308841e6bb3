"""A caller can say what the owner saw, and is refused if that has changed."""

from tests.jobs.admin import stage


def test_a_stop_that_comes_too_late_keeps_the_result(api, chat, finished):
    assert api.post(f"/jobs/{finished.pk}/cancel", json={"only_if_active": True}).json()["code"] == "at_rest"
    assert "at_rest" in chat.refusal("cancel_job", job_id=finished.pk, only_if_active=True)
    assert api.post(f"/jobs/{finished.pk}/cancel").json()["status"] == "cancelled"


def test_an_answer_to_a_question_that_was_asked_again_is_refused(api, chat, repo):
    job = stage.finished(repo, stage.QUESTIONS)
    tone, length = api.get(f"/jobs/{job.pk}").json()["decisions"]
    api.post(f"/jobs/{job.pk}/reply", json={"text": "Why?", "keep_open": True})
    stage.finish(stage.start(job), stage.QUESTIONS.replace("Warm", "Harsh"))

    refusal = chat.refusal(
        "answer_decision", decision_id=tone["id"], text="A", expect_version=tone["version"]
    )
    same = api.post(
        f"/decisions/{length['id']}/answer", json={"text": "A", "expect_version": length["version"]}
    )

    assert "A. Harsh" in refusal
    assert same.json()["status"] == "answered"
