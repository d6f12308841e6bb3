from tests.support.helpers import commit, git


class HostedRepo:
    """What the two forges share. A subclass sets `kind`, `url`, `token`, `folder` and `colleague_url`."""

    def connect(self, checkout):
        """Makes the checkout's `main` the hosted one."""
        git(checkout, "remote", "add", "origin", self.url)
        git(checkout, "push", "-q", self.colleague_url, "main")
        git(self.folder, "clone", "-q", "-b", "main", self.colleague_url, "colleague")

    def tip(self, branch="main"):
        return git(self.folder, "ls-remote", self.colleague_url, f"refs/heads/{branch}").partition("\t")[0]

    def colleague_pushes(self, files, branch="main", start=None):
        clone = self.folder / "colleague"
        git(clone, "fetch", "-q")
        git(clone, "checkout", "-q", "--detach", f"origin/{start or branch}")
        head = commit(clone, files, "A colleague's change")
        git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        self.settle()
        return head

    def settle(self):
        """Waits until the API knows of every push."""
