"""A day's worth of jobs in every state, with long Japanese content."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from artifacts.previews import make_previews
from ccbridge.core.actors import OWNER
from jobs import lifecycle
from jobs.human_queue import file_request
from jobs.models import Denial, Hold, Job, Push
from jobs.services import replies
from tests.jobs.admin import stage
from tests.support.helpers import commit, write

MIX_REPORT = """ボーカルを 1.5 dB 上げ、サビ前のブレスを整えた**「第2版」**を書き出しました。

| 項目 | 第1版 | 第2版 | 配信サービスの目安 | 備考 |
|---|---|---|---|---|
| ラウドネス | -15.2 LUFS | -14.1 LUFS | -14 LUFS | 全体を通して測定 |

## 確認してほしい成果物
- out/ミックス_v2.wav — ボーカル +1.5 dB。1:23 のブレスを確認してください
- out/ジャケット.png
- out/予告編.webm
- out/測定結果.txt
- out/まだない.wav

## 要判断事項
1. アルバムにはどちらのテイクを収録しますか？
   - A. テイク3。息づかいが自然で、サビの伸びが一番よい（推奨）
   - B. テイク5。音程は正確だが、少し硬い
2. 曲間の無音は何秒にしますか？
"""
CODE = '''import unicodedata


def normalize(title: str) -> str:
    """曲名の全角と半角をそろえ、前後の空白を取り除いてから検索用の索引に登録する。"""
    # 半角カナも対象にする
    return unicodedata.normalize("NFKC", title).strip()[:200]
'''


@dataclass
class Day:
    mix: Job
    code: Job
    blocked: Job
    running: Job
    permission: Job
    failed: Job
    queued: Job


def a_day(make_repo):
    album = make_repo("アルバム制作", files={".gitignore": "out/\n", "memo.md": "メモ\n"}, mode="direct")
    app = make_repo("app", files={"search.py": "def normalize(title):\n    return title.strip()\n"})
    day = Day(
        _mix(album), _code(app), _blocked(app), _running(app), _permission(app), _failed(app), _queued(album)
    )
    request = {"key": "license", "title": "配信サービスの契約を更新してください", "minutes": 5}
    file_request(day.code, {**request, "why": "本人確認が必要なため。", "steps": "管理画面で更新を押す。"})
    Push.objects.create(repo=app, branch="main", state="failed", error="ssh: Could not resolve hostname")
    return day


def hold_the_queue():
    until = timezone.now() + timedelta(hours=2)
    Hold.objects.create(reason="usage_limit", detail="Claude's usage limit is reached.", until=until)


def _mix(album):
    job = stage.submit(
        album, "3曲目「夜明け前のプラットホーム」のミックスを仕上げて、聴き比べられるようにしてください"
    )
    out = stage.start(job).workspace().path / "out"
    out.mkdir()
    stage.tone(out / "ミックス_v2.wav", hertz=330)
    stage.finish(job, "第1版です。\n\n## 確認してほしい成果物\n- out/ミックス_v2.wav")
    replies.reply(job_id=job.pk, text="ミックス_v2.wav 1:23 ボーカルが少し埋もれています", by=OWNER)
    stage.start(job)
    stage.tone(out / "ミックス_v2.wav")
    stage.ffmpeg("-f", "lavfi", "-i", "testsrc=s=320x180", "-frames:v", "1", out / "ジャケット.png")
    stage.ffmpeg("-f", "lavfi", "-i", "testsrc=s=160x90:d=1:r=5", out / "予告編.webm")
    write(out, {"測定結果.txt": "ラウドネス: -14.1 LUFS\n"})
    stage.commit(job, {"設定/ミックス 3曲目.toml": "vocal_db = 1.5\n"}, "ボーカルの音量を上げる")
    commit(album.path, {"歌詞.md": "あ\n"}, "歌詞を直す")
    write(album.path, {"memo.md": "書きかけ\n"})
    stage.use_tool(job, "Bash", "ffmpeg -i 録音/take3.wav out/ミックス_v2.wav")
    reason = "sox is not among this repo's allowed commands."
    command = "sox out/ミックス_v2.wav -n stats"
    Denial.objects.create(job=job, turn=2, command=command, reason=reason, shape="sox")
    stage.finish(job, MIX_REPORT)
    make_previews()
    return job


def _code(app):
    job = stage.start(stage.submit(app, "検索で全角と半角の違いを無視する"))
    stage.commit(job, {"search.py": CODE, "docs/ロゴ.png": b"\x89PNG\0\0"}, "曲名を NFKC で正規化する")
    return stage.finish(
        job, "曲名を**正規化**してから検索するようにしました。`pytest` は 48 件すべて通ります。"
    )


def _blocked(app):
    job = stage.start(stage.submit(app, "あ" * 300, title="とても長い題名" * 12))
    stage.commit(job, {"a.txt": "a\n"})
    write(job.workspace().path, {"音源/ミックス 1.wav": "x", "x" * 120: "x"})
    return stage.finish(job, "テストが終わったらコミットします。\n\n```\n" + "x" * 300 + "\n```")


def _running(app):
    job = stage.start(stage.submit(app, "ポッドキャスト第42回の無音部分を詰めて書き出す"))
    lifecycle.log(job.pk, "agent", "まず録音の構成を確認します。")
    for name in ("README.md", "scripts/render.py", "episodes/42.toml"):
        stage.use_tool(job, "Read", f"Read {name}", "1  # 第42回\n2  …")
    stage.use_tool(job, "Bash", "ls 録音/", "ls: cannot access '録音/': No such file", is_error=True)
    lifecycle.log(job.pk, "denial", "git reset --hard\nA hard reset is the owner's alone.")
    lifecycle.log(job.pk, "agent", "無音は **31 か所**ありました。書き出します。")
    began = timezone.now() - timedelta(seconds=754)
    stage.run_command(
        job, "ffmpeg -i recordings/ep42.wav -af silenceremove=stop_periods=-1 out/ep42.m4a", 3600, began
    )
    replies.reply(job_id=job.pk, text="冒頭の 10 秒は残してください", by=OWNER)
    return job


def _permission(app):
    job = stage.start(stage.submit(app, "依存パッケージの脆弱性を調べる"))
    return stage.ask_permission(job, "npm audit --omit=dev", shape="npm audit")


def _failed(app):
    jobs = [stage.start(stage.submit(app, f"第{number}回の文字起こし")) for number in (40, 41)]
    return [
        stage.fail(job, "timeout", "The run passed its limit of 90 minutes; reply to resume.") for job in jobs
    ][-1]


def _queued(album):
    job = stage.submit(album, "4曲目のノイズを除去する")
    Job.objects.filter(pk=job.pk).update(
        waiting_on="terminal", waiting_detail="claude (pid 4821) is open there."
    )
    return job
