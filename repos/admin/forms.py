"""Builds the settings form. `repos.config` decides what is valid, as it does for a config file."""

from copy import copy
from typing import Any

from django import forms
from django.db import models
from django.utils.functional import cached_property
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from ccbridge.core.machines import registry
from ccbridge.ui.fields import VERBATIM, LinesField, NumberField, PairsField, code_box
from repos import config
from repos.admin.layout import HELP, SECTIONS
from repos.config.placement import machine_names
from repos.models import Repo, RepoDefaults
from repos.policy import PRESETS, Preset
from repos.settings import RepoSettings, load_defaults

_NAMES = [name for section in SECTIONS for name in section.names]


def _form_field(column: Any) -> forms.Field:
    shared = {"label": capfirst(column.verbose_name), "required": not column.blank}
    shared["help_text"] = HELP.get(column.name, "")
    if isinstance(column, models.JSONField):
        return (PairsField if column.default is dict else LinesField)(**shared)
    if isinstance(column, models.FloatField | models.IntegerField):
        return NumberField(**shared)
    if isinstance(column, models.TextField):
        return forms.CharField(widget=code_box(), **shared)
    if isinstance(column, models.CharField) and not column.choices:
        return forms.CharField(widget=forms.TextInput(VERBATIM), **shared)
    return column.formfield(**shared)


def _machine_field(repo: Any) -> forms.Field:
    choices = [(name, name) for name in dict.fromkeys([*machine_names(), repo.machine])]
    label = capfirst(_("machine"))
    return forms.ChoiceField(choices=choices, required=False, label=label, help_text=HELP["machine"])


class SettingsForm(forms.Form):
    """Edits a repo or the defaults. Once the form is valid, `edited` is the row to save."""

    def __init__(self, data: Any, row: Repo | RepoDefaults) -> None:
        self.row = row
        self.edited: Any = copy(row)
        self.names = [name for name in _NAMES if hasattr(row, name)]
        if "machine" in self.names and not registry.are_several():
            self.names.remove("machine")
        super().__init__(data, initial={name: getattr(row, name) for name in self.names})
        defaults = load_defaults() if isinstance(row, Repo) else RepoDefaults()
        for name in self.names:
            self.fields[name] = field = (
                _machine_field(row) if name == "machine" else _form_field(row._meta.get_field(name))
            )
            field.show_hidden_initial = True
            if hasattr(defaults, name):
                _show_inherited(field, _inherited(defaults, name))
        choices = [(preset.name, preset.name) for preset in PRESETS]  # An offer may have lapsed since.
        self.fields["presets"] = forms.MultipleChoiceField(choices=choices, required=False)

    @cached_property
    def offers(self) -> list[Preset]:
        return config.offered_presets(self.row) if isinstance(self.row, Repo) and self.row.pk else []

    def clean(self) -> None:
        for name in filter(self._was_edited, self.names):
            setattr(self.edited, name, self._edited_value(name))
        chosen = [preset for preset in self.offers if preset.name in self.cleaned_data.get("presets", [])]
        self.edited.allow = [*self.edited.allow, *(shape for preset in chosen for shape in preset.shapes)]
        problems = config.problems_of(self.edited)
        if "name" in problems:
            problems.pop("human_queue", None)  # Its default place goes by the name.
        for name, sentence in problems.items():
            if name not in self.errors:
                self.add_error(name if name in self.fields else None, sentence)

    def _was_edited(self, name: str) -> bool:
        """Returns whether the field was edited. Saving others would let a stale page undo a recent grant."""
        if name not in self.cleaned_data or name not in self.data:
            return False
        return name in self.changed_data or self[name].html_initial_name not in self.data

    def _edited_value(self, name: str) -> Any:
        """Applies the edits of a list or map to it as it is now, which may not be as the page showed it."""
        typed, current = self.cleaned_data[name], getattr(self.row, name)
        if not isinstance(typed, list | dict) or self[name].html_initial_name not in self.data:
            return typed
        try:
            shown = self.fields[name].to_python(self.data[self[name].html_initial_name])
        except forms.ValidationError:
            return typed
        if isinstance(typed, dict):
            return _merged(shown, typed, current)
        return list(_merged(dict.fromkeys(shown or ()), dict.fromkeys(typed), dict.fromkeys(current)))


def _merged(shown: Any, typed: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """Takes what was added, changed or removed from `typed`, and all else from `current`."""
    edited = {key: value for key, value in typed.items() if key not in shown or shown[key] != value}
    kept = {key: value for key, value in current.items() if key in typed or key not in shown} | edited
    return {key: kept[key] for key in [*typed, *current] if key in kept}


def _inherited(defaults: RepoDefaults, name: str) -> Any:
    value = getattr(defaults, name)
    return getattr(RepoSettings, name, None) if value in (None, "") else value


def _show_inherited(field: Any, value: Any) -> None:
    if isinstance(field, forms.NullBooleanField):
        yes, no = _("Yes"), _("No")
        field.widget.choices = [("unknown", _as_default(yes if value else no)), ("true", yes), ("false", no)]
    elif isinstance(field, forms.ChoiceField):
        choices = {key: capfirst(str(label)) for key, label in list(field.choices)[1:]}  # type: ignore[arg-type]
        field.choices = {"": _as_default(choices.get(value, "Claude Code")), **choices}
    elif isinstance(value, list | dict):
        field.inherited = list(value)  # Of variables, the names alone.
    elif value not in (None, ""):
        field.widget.attrs["placeholder"] = _as_default(field.prepare_value(value))


def _as_default(value: object) -> str:
    return _("Default: %(value)s") % {"value": value}
