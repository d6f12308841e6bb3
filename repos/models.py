from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccbridge.core import machines


class Mode(models.TextChoices):
    WORKTREE = "worktree", _("worktree")
    DIRECT = "direct", _("direct")
    STAGED = "staged", _("staged")


class Unlisted(models.TextChoices):
    DENY = "deny", _("refuse and record")
    ASK = "ask", _("ask me")
    AUTO = "auto", _("let Claude Code judge")
    ALLOW = "allow", _("allow (sandbox only)")


class Effort(models.TextChoices):
    LOW = "low", _("low")
    MEDIUM = "medium", _("medium")
    HIGH = "high", _("high")
    XHIGH = "xhigh", _("very high")
    MAX = "max", _("maximum")


class Land(models.TextChoices):
    MERGE = "merge", _("merge in the checkout")
    PULL_REQUEST = "pull_request", _("pull request")


class ForgeKind(models.TextChoices):
    GITHUB = "github", "GitHub"
    GITEA = "gitea", "Gitea"


class RepoOptions(models.Model):
    """Stores settings as they were typed. Empty means "inherit"; `repos.settings` gives those in effect."""

    mode = models.CharField(_("mode"), max_length=10, choices=Mode, blank=True)
    base_branch = models.CharField(_("base branch"), max_length=250, blank=True)
    model = models.CharField(_("model"), max_length=200, blank=True)
    effort = models.CharField(
        _("effort"), max_length=10, choices=Effort, blank=True, db_default="", default=""
    )

    extra_paths = models.JSONField(_("extra paths"), default=list, blank=True)
    read_only_paths = models.JSONField(_("read-only paths"), default=list, blank=True)
    allow = models.JSONField(_("allowed commands"), default=list, blank=True)
    unlisted = models.CharField(_("other commands"), max_length=10, choices=Unlisted, blank=True)
    web = models.BooleanField(_("web search and fetch"), null=True, blank=True)
    trust_repo_settings = models.BooleanField(_("trust the repo's Claude settings"), null=True, blank=True)
    use_my_setup = models.BooleanField(_("use my Claude Code set-up"), null=True, blank=True)
    mcp_servers = models.JSONField(_("MCP servers"), default=list, db_default=[], blank=True)

    bash_default_minutes = models.FloatField(_("minutes for a command"), null=True, blank=True)
    bash_max_minutes = models.FloatField(_("most minutes for a command"), null=True, blank=True)
    wall_clock_minutes = models.FloatField(_("most minutes for a run"), null=True, blank=True)
    daily_budget_usd = models.FloatField(_("daily budget (USD)"), null=True, blank=True)
    checkpoint_gb = models.FloatField(_("most GB for a checkpoint"), null=True, blank=True)

    setup = models.TextField(_("setup command"), blank=True)
    # Django reserves `check` on a model. In files and in the API the key is still `check`.
    check_command = models.TextField(_("check command"), blank=True)
    preview = models.TextField(_("preview command"), blank=True, db_default="", default="")
    copy_files = models.JSONField(_("files to copy"), default=list, blank=True)
    inputs = models.JSONField(_("inputs"), default=list, blank=True)
    env = models.JSONField(_("environment"), default=dict, blank=True)
    env_pass = models.JSONField(_("variables to pass on"), default=list, blank=True)
    auto_push = models.BooleanField(_("push after a merge"), null=True, blank=True)
    land = models.CharField(
        _("how work lands"), max_length=20, choices=Land, blank=True, db_default="", default=""
    )
    forge = models.CharField(
        _("forge"), max_length=20, choices=ForgeKind, blank=True, db_default="", default=""
    )

    sandbox = models.BooleanField(_("sandbox"), null=True, blank=True)
    sandbox_read = models.JSONField(_("toolchain folders"), default=list, blank=True)
    sandbox_write = models.JSONField(_("cache folders"), default=list, blank=True)
    sandbox_enable = models.JSONField(_("Safehouse features"), default=list, blank=True)
    sandbox_profile = models.CharField(_("macOS profile"), max_length=1000, blank=True)

    daily_request_limit = models.PositiveIntegerField(_("requests a day"), null=True, blank=True)
    human_queue = models.CharField(_("human queue file"), max_length=1000, blank=True)
    memory_file = models.CharField(_("memory file"), max_length=1000, blank=True)

    notify_decision = models.BooleanField(_("when a decision is needed"), null=True, blank=True)
    notify_done = models.BooleanField(_("when a job is done"), null=True, blank=True)
    notify_failed = models.BooleanField(_("when a job fails"), null=True, blank=True)
    notify_held = models.BooleanField(_("when the queue is held"), null=True, blank=True)

    class Meta:
        abstract = True


class RepoDefaults(RepoOptions):
    """Stores the `[defaults]` table in one row, which applies to every repo."""

    class Meta:
        verbose_name = _("defaults")
        verbose_name_plural = _("defaults")

    def __str__(self) -> str:
        return str(_("Defaults for every repo"))


class RepoQuerySet(models.QuerySet["Repo"]):
    def here(self) -> "RepoQuerySet":
        return self.filter(machines.here())


class Repo(RepoOptions):
    name = models.CharField(_("name"), max_length=100, unique=True)
    path = models.CharField(_("path"), max_length=1000)
    machine = machines.MachineField(_("machine"))

    objects = RepoQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name = _("repo")
        verbose_name_plural = _("repos")

    def __str__(self) -> str:
        return self.name


class Grant(models.Model):
    """Records that a repo's rights were widened after a refusal or a permission."""

    repo = models.ForeignKey(Repo, models.CASCADE, related_name="grants")
    setting = models.CharField(max_length=30)
    value = models.TextField()
    by = models.CharField(max_length=200)
    why = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.setting}: {self.value}"


class ImportedFile(models.Model):
    """Records a config file as it was last imported, so that `doctor` can tell when it has changed."""

    path = models.TextField()
    machine = machines.MachineField()
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.path
