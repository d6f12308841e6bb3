import pytest

from jobs.reports import Question, read_report


def questions(text):
    return read_report([text]).questions


def asked(body):
    return questions(f"## Decisions needed\n{body}")


HEADINGS = """\
# DECISIONS NEEDED
## Decision needed ##
##Decisions needed
### ❓ Decisions required (2)
## **Decisions needed**
## Decision(s) needed
**Decisions needed**
**Decisions needed:**
__Open questions__
Decisions needed:
Decisions needed
5. Decisions needed
**5. Decisions needed**
- **Decisions needed:**
> **Decision needed**
## Questions for you
## Questions
## Needs your decision
## Your input needed
## Decisions to be made
## Decisions for the owner
## Decisions I need from you
## Pending decisions
## Decisions needed by Friday
## Decisions-needed
<h2>Decisions needed</h2>
## 要判断事項について
## Unanswered questions
## Decisions needed from you
## Decisions needed / open questions
## Risks and open questions
## Decisions needed (要判断事項)
## Decisions needed            (要判断事項)
## 要判断事項 / Decisions needed
## 要判断事項（2件）
## ⚠️ 要判断事項
＃＃ 要判断事項
## 要判断
## 判断が必要な事項
## ご判断いただきたい点
## 判断してほしいこと
## 決めてほしいこと
## オーナーへの質問
## 確認したいこと
## 要確認事項
## 質問事項
## 相談事項
## 判断待ち
## 判断事項
【要判断事項】
[要判断事項]
＜要判断事項＞
◆要判断事項
● 要判断事項
▼ 要判断事項：
（３）要判断事項
④ 要判断事項""".splitlines()
UNDERLINED = ["Decisions needed\n---", "Decisions needed\n===="]


@pytest.mark.parametrize("heading", HEADINGS + UNDERLINED)
def test_heading_spellings(heading):
    text = f"Done.\n\n{heading}\n1. Keep the intro?\n2. 音量を下げてよいか"
    assert [each.title for each in questions(text)] == ["Keep the intro?", "音量を下げてよいか"]


@pytest.mark.parametrize(
    "text",
    [
        "## Decisions\n- Used SQLite\n- Kept the old route",
        "## Design decisions\n- Used SQLite",
        "## Decisions I made\n- SQLite or not? SQLite.",
        "## Open questions (resolved)\n- Which take? Take 3.",
        "## 決定事項\n- SQLiteを使用",
        "## 判断済みの事項\n- SQLiteを使用",
        "## 確認事項\n- テストが通ることを確認しました",
        "The decisions needed were few, and I made them.\n- Used SQLite",
        "I added a `## Decisions needed` section.\n- Example?",
        "Added:\n~~~\n## 要判断事項\n- 例ですか\n~~~",
        "Added:\n````md\n```\n## Decisions needed\n```\n- Example?\n````",
        "要判断事項はありません。",
        "要判断事項 なし",
        "## Decisions needed (none)\nAll done.",
        "## 要判断事項（なし）\n以上です。",
        "| 項目 | 内容 |\n|--|--|\n| 要判断事項 | なし |\n| 変更 | a.py |",
        "## 要判断事項（なし）",
        "## 要判断事項: なし\n\nコミット済みです。",
        "- 要判断事項: なし\n- 次の作業: READMEを直す",
        "Decisions needed: none\nTests: 12 passed",
        "Decisions needed — none",
        "**Decisions needed**\n\n**Next steps**\n- Ship",
        "【要判断事項】なし\n【変更点】\n- a.py",
    ],
)
def test_reports_that_ask_nothing(text):
    assert questions(text) == ()


@pytest.mark.parametrize(
    "body",
    [
        *[
            "none",
            "NONE",
            "_None._",
            "**None**",
            "(none)",
            "- None",
            "1. None",
            "n/a",
            "N/A.",
            "Nothing.",
            "—",
            "-",
            "No.",
            "✅ None",
        ],
        "None at this time.",
        "None for now — I picked the defaults myself.",
        "None needed; the brief covered it.",
        "None from my side.",
        "None, but note that the tests are slow.",
        "None. Let me know if you want changes.",
        "None. Please merge when ready.",
        "None. I didn't need your approval for this.",
        "None.\n\n- The tests pass\n- The tree is clean",
        "None.\n\n---\nCommitted as abc123.",
        "Nothing to decide.",
        "Nothing needs your decision.",
        "Nothing from me.",
        "No open questions.",
        "No further decisions required from you.",
        "There are no outstanding questions at the moment.",
        "Everything was specified, so no decisions are needed.",
        "No decisions needed for this change.",
        "None that block the merge.",
        "None; tests pass except one flaky test.",
        "Nothing for you to decide.",
        "Not at this time.",
        "None you need to make.",
        "なし。削除してよいかは確認済み。",
        "特筆すべき点はありません",
        "なし 成果物はPMが確認済み",
        "### Blocking\nNone\n### Optional\nNone",
        "| # | Question |\n|---|---|\n| - | None |",
        *[
            "無し",
            "ナシ",
            "なしです",
            "特にありません。",
            "該当なし",
            "・なし",
            "ございません",
            "特に無し",
            "ないです",
            "0件",
        ],
        "現時点ではありません。",
        "現時点では、特にありません。",
        "今回はなし（すべて指示どおり）",
        "なし ※次回マスタリング予定",
        "なし。何かあれば教えてください。",
        "なし。ただし、テストは未実行です。",
        "なし。どちらのテイクも確認済みです。",
        "なし。マージして問題ありません。",
        "判断が必要な事項はありません。",
        "追加の要判断事項は特にありません",
        "すべて承認済みのため、ご判断いただく点はありません。",
    ],
)
def test_none_is_no_decision(body):
    assert asked(body) == ()


@pytest.mark.parametrize(
    "body",
    [
        "None of the takes is clean. Record again?",
        "None of the takes is clean, so one must be recorded again.",
        "No tests cover the importer.",
        "No. 3 or No. 5 as the single",
        "Nothing plays on Safari: fix now or later",
        "None, except whether to keep the old API.",
        "None, but should I delete the branch?",
        "None. Please confirm that the old API can go.",
        "None blocking. Do you want a fade",
        "None.\n\nOne thought: should the intro be shorter?",
        "- None\n  - Actually, may I drop the column?",
        "None.\nNote: may I drop the column?",
        "なしでよいですか？",
        "なし案とあり案のどちらにするか",
        "なし、で進めてよいでしょうか。",
        "なし（ただし公開日は決めてください）",
        "なし。ただし音量は聴いて確認してください。",
        "特になし。強いて言えば、曲順をご判断ください。",
        "ないファイルの扱い",
        "No blockers. Database choice is still open: SQLite or PostgreSQL.",
        "None. However, I'd like you to listen to the mix before I continue.",
        "なし or あり を選択",
        "- なし：SEを消す\n- あり：SEを残す",
        "- None\n- Licence: MIT or Apache",
        "1. ロックの範囲\n2. その他はなし",
        "1. Which take?\n\nNo other decisions are needed.",
        "1. Which take?\n\nLet me know and I will carry on.",
        "Which take?\n- A. 3\n- B. 5\n\nWhich do you prefer?",
        "The migration drops a column.\n\nMay I go ahead?",
        "Run this?\n```\n# drop it\n1. one\n2. two?\n```",
        "イントロのSEは？\n- なし\n- あり",
        "- A. Take 3\n- B. Take 5",
        "### Blocking\nNone\n### Optional\n- Rename the module?",
    ],
)
def test_one_question(body):
    assert len(asked(body)) == 1


@pytest.mark.parametrize(
    "form",
    [
        *[
            "{n}. ",
            "{n}) ",
            "({n}) ",
            "（{n}）",
            "{n}、",
            "{n}．",
            "Q{n}. ",
            "Q{n}: ",
            "**Q{n}.** ",
            "[{n}] ",
            "質問{n}：",
            "1. ",
        ],
        *[
            "- ",
            "* ",
            "+ ",
            "・",
            "● ",
            "- [ ] ",
            "### ",
            "### {n}. ",
            "#### Q{n}: ",
            "Question {n}: ",
            "{n}️⃣ ",
            "- {n}. ",
            "  - ",
        ],
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_numbering(form, gap):
    titles = ["Database", "曲順", "Which licence?"]
    body = gap.join(form.format(n=n) + title for n, title in enumerate(titles, 1))
    assert [each.title for each in asked(body)] == titles


@pytest.mark.parametrize(
    "body",
    [
        "①音量\n②フェード",
        "1. Background: red or blue?\n2. Default: on or off?",
        "I have two questions about which format to use:\n1. Format\n2. Rate",
        "Listen to the mix and tell me if it's OK.\n\nPlease pick a cover.",
        "音量を下げてよいか\nフェードは何秒か",
        "Keep the intro?\n\nDrop the outro?",
        "keep the intro?\ndrop the outro?",
        "Please decide the following:\n1. Database\n2. Licence",
        "I need two decisions.\n\n- Database\n- Licence",
        "Before I go on:\n1. Database\n2. Licence",
        "Please confirm:\n- The old API can go\n- The tag is v2",
        "以下の2点をご判断ください。\n1. 音量\n2. フェード",
        "A. Keep the intro?\nB. Drop the outro?",
        "**1. Database**\n- SQLite\n- PostgreSQL\n\n**2. Licence**\n- MIT\n- Apache",
        "**Database**\nSQLite or not?\n\n**Licence**\nMIT or not?",
        "**Database:** SQLite or not?\n**Licence:** MIT or not?",
        "### Audio\n1. Louder?\n2. Fade?",
        "### Audio\n- Louder?\n### Cover\n- Red?",
        "### 1. Take\n1. Take 3\n2. Take 5\n### 2. Format\n1. WAV\n2. FLAC",
        "1. Take?\n- A. 3\n- B. 5\n2. Format?\n- A. WAV\n- B. FLAC",
        "Take?\n- A. 3\n- B. 5\n\nFormat?\n- A. WAV\n- B. FLAC",
        "テイク\n- 案A: 3\n- 案B: 5\n\n形式\n- 案A: WAV\n- 案B: FLAC",
        "- Take?\n- A. 3\n- B. 5\n- Format?\n- A. WAV\n- B. FLAC",
        "1. Take?\n\n---\n\n2. Format?",
        "1. Deliverables: WAV or FLAC?\n2. Tests: keep them?",
        "### Tests\nKeep them?\n### Artifacts\nCommit them?",
        "### Tests\nThey are slow.\nKeep them?\n### Licence\nMIT?",
        "### Question 1\nKeep it?\n### Question 2\nDrop it?",
        "## 1. Take?\n## 2. Format?\n## Next steps\n- Ship",
        "| # | Question | Advice |\n|---|---|---|\n| 1 | Take? | 3 |\n| 2 | Format? | WAV |",
        "1. Take?\n## Notes\nText\n## Open questions\n1. Format?",
    ],
)
def test_two_questions(body):
    assert len(asked(body)) == 2


@pytest.mark.parametrize(
    "text",
    [
        "**Decisions needed**\n\n**1. Take?**\n\n**2. Format?**\n\n**Next steps**\n- Ship",
        "**Decisions needed**\n### Take\n3 or 5?\n### Format\nWAV?\n### Changes\n- a.py",
        "■ 要判断事項\n・音量\n・曲順\n■ 所感\n・良い出来",
        "【要判断事項】\n1. 音量\n2. 曲順\n【所感】\n- 良い出来",
        "Decisions needed:\n- Take\n- Format\n\nChanges:\n- a.py",
        "Decisions needed:\n- Take\n- Format\n\n## Anything else\n- a.py",
        "1. 要判断事項\n   - 音量\n   - 曲順\n2. 所感\n   - 良い出来",
        "4. 要判断事項\n1. 音量\n2. 曲順\n5. 次の作業\n- README",
        "- Decisions needed:\n  - Take\n  - Format\n- Commits: 2",
        "Decision needed: keep the intro?\nDecision needed: drop the outro?",
        "```python\nunclosed\n\n## Decisions needed\n1. Take?\n2. Format?",
        "```markdown\n## Decisions needed\n1. Take?\n2. Format?\n```",
        "## Blockers\n- CI is slow\n- May I drop it?\n- Should I wait?",
        "## 要判断事項: 2件\n1. 音量\n2. 曲順",
        "## Decision 1: Which take?\n- A. 3\n- B. 5\n## Decision 2: Which format?",
        "## Decisions\n1. Take\n   - A. 3\n   - B. 5\n2. Format?\n3. Used SQLite",
        "Done. Decisions needed:\n- Take\n- Format",
        "完了しました。要判断事項: 音量を下げてよいか\nフェードは何秒か",
        "| 項目 | 内容 |\n|--|--|\n| 要判断事項 | 音量 |\n| 要判断事項 | 曲順 |\n| 変更 | a.py |",
    ],
)
def test_sections_end_where_a_reader_would_end_them(text):
    assert len(questions(text)) == 2


@pytest.mark.parametrize(
    ("lines", "options", "recommended"),
    [
        ("- A. WAV\n- B. FLAC (Recommended)", ("A. WAV", "B. FLAC"), 1),
        ("- **A.** WAV **(recommended)**\n- **B.** FLAC", ("A. WAV", "B. FLAC"), 0),
        ("(a) WAV\n(b) FLAC — recommended", ("(a) WAV", "(b) FLAC"), 1),
        ("a. WAV [recommended]\nb. FLAC", ("a. WAV", "b. FLAC"), 0),
        ("- Option A: WAV\n- Option B (recommended): FLAC", ("Option A: WAV", "Option B: FLAC"), 1),
        ("- A. WAV\n- B. FLAC (recommended: small)", ("A. WAV", "B. FLAC (small)"), 1),
        ("- A. WAV (not recommended)\n- B. FLAC", ("A. WAV (not recommended)", "B. FLAC"), None),
        ("- A. The recommended one\n- B. FLAC", ("A. The recommended one", "B. FLAC"), None),
        ("- WAV\n- FLAC *(recommended)*", ("WAV", "FLAC"), 1),
        ("1. WAV ⭐\n2. FLAC", ("1. WAV", "2. FLAC"), 0),
        ("- Yes\n- No", ("Yes", "No"), None),
        ("- A. WAV\n- B. FLAC\n- Recommendation: B", ("A. WAV", "B. FLAC"), 1),
        ("- A. WAV\n- B. FLAC\n\nI recommend a small file, so FLAC.", ("A. WAV", "B. FLAC"), 1),
        ("- A. WAV\n- B. FLAC\n\nI'd go with A because B is slow.", ("A. WAV", "B. FLAC"), 0),
        ("- A. WAV\n- B. FLAC\n\nI recommend A over B.", ("A. WAV", "B. FLAC"), 0),
        ("- A. WAV\n- B. FLAC\n\nB is recommended over A.", ("A. WAV", "B. FLAC"), 1),
        ("- A. WAV\n- B. FLAC\n\nI don't recommend A.", ("A. WAV", "B. FLAC"), None),
        ("- A. WAV\n- B. FLAC\n  - Recommended: it is small", ("A. WAV", "B. FLAC"), 1),
        ("- Options:\n  - WAV\n  - FLAC\n- Recommended: FLAC", ("WAV", "FLAC"), 1),
        ("- Options: WAV / FLAC\n- Recommended: FLAC", ("WAV", "FLAC"), 1),
        ("Options: A) WAV, B) FLAC (recommended)", ("A) WAV", "B) FLAC"), 1),
        ("・A案：WAV【推奨】\n・B案：FLAC", ("A案：WAV", "B案：FLAC"), 0),
        ("- 案1 WAV\n- 案2 FLAC ←おすすめ", ("案1 WAV", "案2 FLAC"), 1),
        ("- 【推奨】案A: WAV\n- 案B: FLAC（非推奨）", ("案A: WAV", "案B: FLAC（非推奨）"), 0),
        ("Ａ．WAV\nＢ．FLAC（推奨）", ("Ａ．WAV", "Ｂ．FLAC"), 1),
        ("- 案A: WAV\n- 案B: FLAC\n- 推奨: 案B（軽いため）", ("案A: WAV", "案B: FLAC"), 1),
        ("- 案A: WAV\n- 案B: FLAC\n案Aより軽いので案Bを推奨します。", ("案A: WAV", "案B: FLAC"), 1),
        ("| Option | Size |\n|--|--|\n| WAV | big |\n| FLAC (recommended) | small |", ("WAV", "FLAC"), 1),
        ("- It is the last step.\n- The label asked for it.", (), None),
    ],
)
@pytest.mark.parametrize("indent", ["   ", "\t", "\u3000"])
def test_options(lines, options, recommended, indent):
    (question,) = asked(f"1. Which format?\n{indent}" + lines.replace("\n", f"\n{indent}"))
    assert question.options == options
    assert question.recommended == (None if recommended is None else options[recommended])


def test_options_on_the_line_of_the_question():
    assert asked("- Which format? (A) WAV or (B) FLAC (recommended)") == (
        Question("Which format?", "", ("(A) WAV", "(B) FLAC"), "(B) FLAC"),
    )


def test_the_body_keeps_context_and_remarks_on_options():
    (question,) = asked("1. **Which take?**\n   Both are in tune.\n   - A. 3\n     - warm\n   - B. 5")
    assert question == Question("Which take?", "Both are in tune.\n- A. 3\n  - warm", ("A. 3", "B. 5"), None)


def test_a_long_title_is_cut_and_kept_whole_in_the_body():
    sentence = "Is " + "very " * 100 + "long fine?"
    (question,) = asked(sentence)
    assert len(question.title) == 200
    assert question.body == sentence
