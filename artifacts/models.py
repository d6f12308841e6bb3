import filecmp
import os
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from artifacts import problems, safe_open, store
from artifacts.kinds import ArtifactKind, media_type_of
from artifacts.problems import Unservable
from ccbridge.core import machines
from ccbridge.core.machines import registry

__all__ = ["Artifact", "ArtifactKind"]


class Condition(NamedTuple):
    problem: str | None
    has_changed: bool
    has_preview: bool


class Artifact(models.Model):
    """Records a file that a report listed, as it was at that time."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="artifacts", verbose_name=_("job"))
    run = models.ForeignKey("jobs.Run", models.CASCADE, related_name="artifacts")
    path = models.TextField(_("path"), help_text="As listed.")
    location = models.TextField(blank=True, help_text="The same for each spelling of the path.")
    source = models.TextField(blank=True, help_text="The real, absolute path at the time.")
    kind = models.CharField(_("kind"), max_length=10, choices=ArtifactKind)
    size = models.BigIntegerField(_("size"), null=True, blank=True)
    problem = models.TextField(blank=True, help_text="When it was listed. See also current_problem().")
    # Null marks a row of an earlier release, whose note is only in its report.
    note = models.TextField(null=True, blank=True, help_text="What the report says about it.")  # noqa: DJ001
    fingerprint = models.CharField(max_length=100, blank=True, help_text="Of the source at the time.")
    take = models.CharField(max_length=32, blank=True, help_text="Shared by listings of an unchanged file.")
    preview_tries_left = models.PositiveSmallIntegerField(default=0, db_index=True)
    preview_error = models.TextField(blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    _condition: Condition | None = None

    class Meta:
        ordering = ["pk"]
        verbose_name = _("artifact")
        verbose_name_plural = _("artifacts")

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name or self.path

    @property
    def media_type(self) -> str:
        return media_type_of(self.name)

    @property
    def address(self) -> str:
        return f"{settings.BASE_URL}/api/v1/artifacts/{self.pk}/content"

    @property
    def preview_path(self) -> Path:
        return store.take_folder(self.take) / (
            "preview.mp4" if self.kind == ArtifactKind.VIDEO else "preview.m4a"
        )

    @property
    def waveform_path(self) -> Path:
        return store.take_folder(self.take) / "waveform.png"

    @property
    def is_kept(self) -> bool:
        """Says whether the artifact has a stored copy, and so outlives its source."""
        return bool(self.take) and store.copy_path(self.take).exists()

    @property
    def has_preview(self) -> bool:
        return bool(self.take) and self.preview_path.exists()

    @property
    def has_waveform(self) -> bool:
        return bool(self.take) and self.waveform_path.exists()

    @property
    def is_here(self) -> bool:
        return not machines.is_shared() or self.job.is_here

    def condition(self) -> Condition:
        return self._condition or Condition(self.current_problem(), self.has_changed(), self.has_preview)

    def inspected(self, job: Any) -> "Artifact":
        """Fixes its `condition`, so that this can travel to another machine with the object."""
        self.job = job
        self._condition = self.condition()
        return self

    def open(self) -> BinaryIO:
        """Opens the stored copy, or else the source after checking it again. Raises `Unservable`."""
        if self.problem:
            raise Unservable(self.problem)
        if not self.is_here:
            raise registry.away(self.job.machine)
        try:
            if self.is_kept:
                return store.copy_path(self.take).open("rb")
        except OSError as error:
            raise Unservable(problems.UNREADABLE) from error
        return self._open_source()

    def current_problem(self) -> str | None:
        """Returns the reason why the file cannot be served now, in the active language, or None."""
        if not (self.problem or self.is_here):
            return None if registry.is_online(self.job.machine) else registry.away(self.job.machine).detail
        try:
            self.open().close()
        except Unservable as refusal:
            return gettext(refusal.problem)
        return None

    def has_changed(self) -> bool:
        """Says whether the file is served from its source and differs from what was reported."""
        if self.is_kept or not self.is_here:
            return False
        try:
            with self.open() as file:
                return safe_open.fingerprint(file) != self.fingerprint
        except Unservable:
            return False

    def is_replaced(self) -> bool:
        """Says whether this take is kept, and its path holds something else by now."""
        if not self.is_kept:
            return False
        try:
            with safe_open.open_without_links(Path(self.source)) as file:
                if safe_open.fingerprint(file) == self.fingerprint:
                    return False
            return not filecmp.cmp(self.source, store.copy_path(self.take), shallow=False)
        except (Unservable, OSError):
            return True

    def is_outdated(self, *, has_later_take: bool) -> bool:
        """Says whether another take has this one's place. While its path holds a file, that file decides."""
        return self.is_replaced() if self.is_kept and os.path.lexists(self.source) else has_later_take

    def _open_source(self) -> BinaryIO:
        # Not at the top: the workspaces bring git and the command policy, which start-up can do without.
        from artifacts.moves import current_source
        from artifacts.roots import Roots

        if not self.source:
            raise Unservable(problems.GONE)
        workspace = self.job.workspace()
        source = current_source(workspace, Path(self.source), self.path)
        # The owner may have withdrawn the folder since.
        if problem := Roots(workspace).problem_at(source):
            raise Unservable(problem)
        try:
            return safe_open.open_without_links(source)
        except Unservable as refusal:
            if refusal.problem == problems.MISSING:
                raise Unservable(problems.GONE) from refusal
            raise
