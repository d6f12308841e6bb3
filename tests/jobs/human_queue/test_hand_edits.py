import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.models import Notification
from jobs.human_queue import files, queue_file_problem, queue_prompt, sync, sync_queue_files
from jobs.services.decisions import answer_decision
from tests.support.helpers import eventually

HEADING = "## [ ] sign: Sign the contract"
EXISTING = """\
# 人間キュー

My own notes. An entry looks like this:

```
## [ ] key: title
```
<!--
## [ ] old: Commented out
-->

## [x] bank: 口座を開く
- [x] Fill in the form
### [ ] Take it to the branch

## [-] 見送り: ads: 広告を出す
理由: 高すぎる

## [ ] domain: Buy the domain
See https://example.com

## [link](https://example.com) is no entry
"""


@pytest.mark.parametrize(
    ("heading", "status", "reason"),
    [
        *((f"## {box} sign: Sign the contract", "answered", "") for box in ("[x]", "[X]", "[ｘ]", "［Ｘ］")),
        *((f"## {box} sign: Sign the contract", "answered", "") for box in ("[x ]", "[ x]", "[✔️]", "【済】")),
        *((f"## [{mark}] sign: Sign the contract", "declined", "") for mark in "-－ー−—ｰ"),
        *((f"## {box} sign: Sign the contract", "open", "") for box in ("[]", "[\u3000]", "[?]")),
        ("##[x]sign:Sign the contract", "answered", ""),
        ("＃＃\u3000[x]\u3000ｓｉｇｎ：Sign the contract\u3000", "answered", ""),
        ("  ### [x] **SIGN**: sign the contract", "answered", ""),
        ("## \\[x\\] sign: Sign the contract", "answered", ""),
        ("## [x] sign", "answered", ""),
        ("## [x] Sign the contract", "answered", ""),
        ("## [x] 完了: sign: Sign the contract", "answered", ""),
        ("## [-] 見送り: sign: Sign the contract", "declined", ""),
        ("## [-] 見送り：sign：Sign the contract", "declined", ""),
        ("## [-] 見送り sign: Sign the contract", "declined", ""),
        ("## [-] 【見送り】sign: Sign the contract", "declined", ""),
        ("## [-] 見送り（高すぎる）: sign: Sign the contract", "declined", "高すぎる"),
        ("## [-] Declined: too dear: sign: Sign the contract", "declined", "too dear"),
        ("## [-] too dear: sign: Sign the contract", "declined", "too dear"),
        ("## [-] sign: Sign the contract — too dear", "declined", "too dear"),
        ("## [-] sign: Sign the contract (reason: too dear)", "declined", "too dear"),
        ("## [-] sign: Sign the contract（見送り：高すぎる）", "declined", "高すぎる"),
        ("## [-] sign: too dear", "declined", "too dear"),
        ("## [-] sign: Sign the contract\n理由：高すぎる", "declined", "高すぎる"),
        ("## [-] sign: Sign the contract\n\n- **Reason:** too dear", "declined", "too dear"),
        ("## [x] sign: Sign the contract\nPosted today.\nNo. 42", "answered", "Posted today.\nNo. 42"),
    ],
)
def test_any_spelling_takes_effect(queue, heading, status, reason):
    queue.ask()
    edited = queue.text.replace(HEADING, heading)

    for text in (edited, "\ufeff" + edited.replace("\n", "\r\n")):
        queue.save(text)
        assert queue.states() == [("sign", status, reason)]
        assert queue.text == text


def test_an_editors_typography_is_no_reason(queue):
    queue.ask(title="Sign the label's contract - now", why='It says "urgent"')
    queue.save(queue.text.replace("[ ]", "[x]").translate(str.maketrans("'-\" ", "’–”\xa0")))
    assert queue.states() == [("sign", "answered", "")]


def test_a_reason_may_be_saved_before_or_after_the_tick(queue):
    queue.ask()
    queue.save(queue.text + "Too dear\n")
    queue.edit("[ ]", "[-]")
    assert queue.request().answer == "Too dear"
    queue.edit("Too dear", "Too dear this year")
    assert queue.request().answer == "Too dear this year"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_existing_file_is_adopted_as_it_is(make_queue, newline):
    queue, text = make_queue(daily_request_limit=1), "\ufeff" + EXISTING.replace("\n", newline)

    queue.save(text)

    assert queue.states() == [
        ("bank", "answered", ""),
        ("ads", "declined", "高すぎる"),
        ("domain", "open", ""),
    ]
    assert queue.text == text and not Notification.objects.exists()
    assert "高すぎる" in queue.ask("ads", "Advertise").sentence
    assert queue.ask().accepted


def test_the_owners_text_survives_our_writes_byte_for_byte(queue):
    text = "\ufeff" + EXISTING.replace("\n", "\r\n").rstrip()
    queue.save(text)
    inode = queue.path.stat().st_ino

    queue.ask()
    answer_decision(decision_id=queue.request("domain").pk, text="Bought", by=OWNER)

    stamp = next(line for line in queue.text.split("\r\n") if line.endswith("owner: Bought"))
    assert queue.text.replace(f"\r\n\r\n{stamp}", "").startswith(text.replace("[ ] domain", "[x] domain"))
    assert "\n" not in queue.text.replace("\r\n", "") and HEADING in queue.text
    assert queue.path.stat().st_ino == inode


def test_an_entry_saved_while_it_is_typed_is_one_request(queue):
    for typed in ("ba", "bank:", "bank: Open", "bank: Open an account\nAt the branch"):
        queue.save(f"## [ ] {typed}")
    assert queue.states() == [("bank", "open", "")]
    assert (queue.request("bank").title, queue.request("bank").body) == ("Open an account", "At the branch")


def test_an_entry_needs_no_key(queue):
    for heading in (
        "[ ] Call the bank",
        "[-] Call the bank, they are shut",
        "[-] Call the bank, they are shut ",
    ):
        queue.save(f"## {heading}\n")
    assert queue.states() == [("", "declined", "they are shut")]


def test_a_ticked_copy_settles_the_original(queue):
    queue.ask()
    queue.save(queue.text + "\n# Done\n\n## [x] sign: Sign the contract\n")
    assert queue.states() == [("sign", "answered", "")]


def test_a_settled_key_can_be_used_again_by_hand(queue):
    queue.ask()
    answer_decision(decision_id=queue.request().pk, by=OWNER)
    queue.save("## [ ] sign: Sign next year's\n")
    assert queue.states() == [("sign", "answered", ""), ("sign", "open", "")]


@pytest.mark.parametrize("on_the_phone", [True, False])
def test_clearing_a_box_reopens_the_request(queue, on_the_phone):
    queue.ask()
    if on_the_phone:
        answer_decision(decision_id=queue.request().pk, text="Posted", by=OWNER)
    else:
        queue.edit("[ ]", "[x]")
    queue.edit("[x]", "[ ]")
    assert queue.states() == [("sign", "open", "")]


def test_saving_an_older_copy_loses_neither_side(queue):
    queue.ask()
    queue.ask("sms", "Pass the SMS check")
    in_editor = queue.text
    answer_decision(decision_id=queue.request().pk, text="Posted", by=OWNER)
    queue.ask("pay", "Pay the bill")

    queue.save(in_editor.replace("[ ] sms", "[x] sms") + "\n# Notes\nMine\n")

    assert queue.states() == [("sign", "answered", "Posted"), ("sms", "answered", ""), ("pay", "open", "")]
    assert all(part in queue.text for part in ("[x] sign", "[x] sms", "[ ] pay", "Mine"))


@pytest.mark.parametrize("way", ["in place", "by rename", "by append"])
def test_an_edit_between_our_read_and_our_write_is_kept(queue, monkeypatch, way):
    queue.ask()
    added, write = "\n## [ ] mine: My own\n", files.write

    def edit_then_write(*arguments):
        monkeypatch.setattr(files, "write", write)
        target = queue.path.with_suffix(".new") if way == "by rename" else queue.path
        text = added if way == "by append" else queue.text + added
        with target.open("a" if way == "by append" else "w") as file:
            file.write(text)
        target.rename(queue.path)
        return write(*arguments)

    monkeypatch.setattr(files, "write", edit_then_write)
    answer_decision(decision_id=queue.request().pk, by=OWNER)
    sync_queue_files()

    assert queue.states() == [("sign", "answered", ""), ("mine", "open", "")]
    assert "[x] sign" in queue.text and added in queue.text


@pytest.mark.parametrize("written_so_far", ["", "# What only"])
def test_nothing_is_written_while_an_editor_has_truncated_the_file(queue, monkeypatch, written_so_far):
    monkeypatch.setattr(sync, "GRACE_SECONDS", 600)
    queue.ask()
    edited = queue.text.replace("[ ]", "[x]")

    queue.save(written_so_far, seconds_ago=0)
    assert queue.ask("sms", "Pass the SMS check").accepted
    assert queue.text == written_so_far
    queue.save(edited)

    assert queue.states() == [("sign", "answered", ""), ("sms", "open", "")]
    assert queue.text.startswith(edited) and "[ ] sms" in queue.text


def test_a_file_that_is_still_growing_is_not_read(queue, monkeypatch):
    queue.save("")
    queue.path.write_text("## [-] ad")
    monkeypatch.setattr(sync, "QUIET_SECONDS", 600)
    monkeypatch.setattr(sync.time, "sleep", lambda _: queue.path.write_text(queue.text + "s"))
    sync_queue_files()
    assert queue.states() == []


def test_a_deleted_file_is_written_again(queue, monkeypatch):
    sync_queue_files()
    queue.ask()
    queue.ask("sms", "Pass the SMS check")
    answer_decision(decision_id=queue.request().pk, text="Too dear", decline=True, by=OWNER)
    before = queue.text
    queue.path.unlink()

    assert "Too dear" in queue_prompt(queue.repo) and not queue.path.exists()
    monkeypatch.setattr(sync, "GRACE_SECONDS", 0.1)
    eventually(lambda: sync_queue_files() or queue.path.exists())

    assert queue.text == before


def test_a_removed_entry_stays_a_request_and_returns_if_open(queue):
    queue.ask()
    queue.ask("sms", "Pass the SMS check")
    queue.edit("[ ] sms", "[x] sms")

    queue.save("Only my notes\n")

    assert queue.states() == [("sign", "open", ""), ("sms", "answered", "")]
    assert HEADING in queue.text and "sms" not in queue.text


def test_an_entry_hidden_by_a_stray_fence_is_not_added_again_and_again(queue):
    queue.save("```\nnever closed\n")
    queue.ask(steps="Run\n```\nls\n```")
    queue.save(queue.text + "\n")
    assert queue.text.count(HEADING) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "shift_jis"])
def test_another_encoding_is_named_and_left_alone(queue, monkeypatch, encoding):
    monkeypatch.setattr(sync, "GRACE_SECONDS", 0)
    queue.save(EXISTING.encode(encoding))

    assert "save it as UTF-8" in Notification.objects.get().body
    assert "save it as UTF-8" in queue_file_problem(queue.repo)
    assert queue.ask().accepted and queue.path.read_bytes() == EXISTING.encode(encoding)
    queue.save(EXISTING)
    assert HEADING in queue.text and not queue_file_problem(queue.repo)


def test_an_idle_sweep_reads_no_file(queue, make_repo, monkeypatch, django_assert_num_queries):
    make_repo("other")
    queue.ask()
    queue.ask()
    sync_queue_files()
    monkeypatch.setattr(files, "read", lambda *_: pytest.fail("A file was read"))
    with django_assert_num_queries(3):
        sync_queue_files()
