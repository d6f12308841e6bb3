"""Lists the reasons why a file is not served. They are stored in English and translated when shown."""

from django.utils.translation import gettext_noop


class Unservable(Exception):
    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


MISSING = gettext_noop("This file does not exist; ask the job for its right path.")
OUTSIDE = gettext_noop(
    "This path is outside the job's workspace, extra_paths and read_only_paths; "
    "ask the job to put the file in one of them."
)
LINK_LEAVES = gettext_noop(
    "This path follows a link to outside the job's workspace, extra_paths and read_only_paths; "
    "ask the job to put the file itself in one of them."
)
IN_GIT = gettext_noop("Files in .git are never served; ask the job to write what you need to another file.")
IN_DATA_FOLDER = gettext_noop(
    "Files in cc-bridge's data folder are never served; ask the job to write the file in its workspace."
)
IN_SCRATCH = gettext_noop(
    "The scratch folder is for temporary files and is not served; "
    "ask the job to move the file to its workspace or extra_paths and list it again."
)
FOLDER = gettext_noop("This is a folder; ask the job to list the files in it.")
SPECIAL = gettext_noop("This is a pipe, socket or device; ask the job to list an ordinary file.")
UNREADABLE = gettext_noop("This file cannot be read; check its permissions and its disk.")
REPLACED_BY_LINK = gettext_noop("This path now holds a link, which is not followed; have it listed again.")
GONE = gettext_noop("This file has been moved or deleted, and there is no copy of it; have it listed again.")
TOO_MANY = gettext_noop(
    "A Run may list at most 200 files, so this one and all after it were left out; "
    "ask for the rest in a reply, or for one archive."
)
