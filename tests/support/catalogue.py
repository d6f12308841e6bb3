"""Makes the Japanese catalogue from the source. Run it through scripts/translations."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PO = Path("ccbridge/locale/ja/LC_MESSAGES/django.po")
MO = PO.with_suffix(".mo")
SOURCES = ("artifacts", "ccbridge", "jobs", "repos", "templates")
# The template of a catalogue is all that is wanted of makemessages, and it needs no settings of ours.
EXTRACT = """
import django
from django.conf import settings
from django.core.management import call_command
settings.configure(LOCALE_PATHS=["locale"])
django.setup()
call_command("makemessages", locale=["ja"], keep_pot=True, add_location="never", verbosity=0)
"""


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def extract(folder):
    """Works on a copy, which leaves out the tests, the docs and any virtualenv."""
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("locale", "__pycache__"))
    run(sys.executable, "-c", EXTRACT, cwd=folder)
    return folder / "locale/django.pot"


def updated():
    """The catalogue, sorted, with an empty entry for each new string and none for a string that has gone."""
    with tempfile.TemporaryDirectory() as folder:
        merged = run("msgmerge", "--quiet", "--no-fuzzy-matching", ROOT / PO, extract(Path(folder)))
    lines = run("msgattrib", "--no-obsolete", "--no-wrap", "--sort-output", input=merged).splitlines(True)
    return b"".join(line for line in lines if not line.startswith(b'"POT-Creation-Date'))


def untranslated(catalogue):
    return b"".join(run("msgattrib", kind, input=catalogue) for kind in ("--untranslated", "--only-fuzzy"))


def compiled(catalogue):
    return run("msgfmt", "--check-format", "--check-domain", "--output-file=-", "-", input=catalogue)


def main():
    catalogue = updated()
    (ROOT / PO).write_bytes(catalogue)
    (ROOT / MO).write_bytes(compiled(catalogue))
    if missing := untranslated(catalogue):
        sys.exit(f"{missing.decode()}\nTranslate these in {PO}, then run this again.")


if __name__ == "__main__":
    main()
