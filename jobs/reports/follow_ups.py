"""Keeps a job's report in view when a later run only made the work ready to merge."""

from jobs.reports.headings import Topic
from jobs.reports.joining import without_lines
from jobs.reports.message import read_messages
from jobs.reports.report import read_report
from jobs.reports.text import any_of, fold

_MAX_NOTE_BYTES = 500
_CHORE = any_of(
    r"\b(?:conflicts?|conflicting|rebase)\b|\bmerge\b.{0,80}\bin(?:to)?\b",
    r"\bmerge (?:the base|main|master|origin)",
    r"\b(?:update|sync|bring)\b.{0,40}\b(?:branch|main|master|base)\b|\b(?:pull in|catch up with) ",
    r"\bcheck\b.{0,40}\b(?:fail|pass)|\b(?:fix|failing) (?:the )?check\b|\buncommitted\b",
    r"\bcommitted on the branch\b|ブランチ.{0,60}コミット",
    r"競合|コンフリクト|衝突|リベース|マージして|取り込|チェック.{0,20}(?:失敗|通)|未コミット",
)
_RESOLVED = any_of(r"^\W*resolved\W*$|\bconflicts?\b|^(?:解消|解決)しました|競合|コンフリクト")


def with_earlier_report(report: str, *, request: str, earlier: str) -> str:
    """Puts the earlier report before a short note that answers a request such as "resolve the conflict".

    The earlier decisions are left out, since they were asked then.
    """
    is_note = 0 < len(report.encode()) <= _MAX_NOTE_BYTES
    if not is_note or not (_CHORE.search(fold(request[:2000])) or _RESOLVED.search(fold(report))):
        return report
    kept = []
    for message in read_messages([earlier]):
        asked = {index for each in message.sections_about(Topic.DECISIONS) for index in message.span(each)}
        kept.append(without_lines(message, asked))
    return read_report([*kept, report]).text
