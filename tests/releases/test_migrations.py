"""Released migrations stay as they are. Later ones only add, since old runners work on through an upgrade."""

import pytest
from django.db import connection, migrations, models
from django.db.migrations.loader import MigrationLoader

from tests.releases.history import RELEASES, check_out, migration_files
from tests.support.bridge import PROJECT


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    files = migration_files(check_out(request.param, tmp_path_factory.mktemp("release")))
    assert files
    return files


def columns(state):
    """Returns every field by its table and column."""
    tables = state.apps.get_models(include_auto_created=True)
    return {
        (each._meta.db_table, field.column): field for each in tables for field in each._meta.local_fields
    }


def constraints(state):
    tables = [each._meta for each in state.apps.get_models()]
    return {
        (each.db_table, repr(rule)) for each in tables for rule in (*each.constraints, *each.unique_together)
    }


def storage(field):
    return field.db_parameters(connection), field.null


def breaches(before, after):
    """Returns the columns and constraints on which code that knows only `before` could fail."""
    old, new = columns(before), columns(after)
    tables = {table for table, _ in old}
    changed = [key for key in old if key not in new or storage(old[key]) != storage(new[key])]
    added = [key for key in new.keys() - old.keys() if not (new[key].null or new[key].has_db_default())]
    stricter = constraints(after) - constraints(before)
    stricter |= {key for key in old.keys() & new.keys() if new[key].unique and not old[key].unique}
    return [each for each in (*changed, *added, *stricter) if each[0] in tables]


def test_no_released_migration_is_edited(released):
    today = migration_files(PROJECT)

    assert [name for name, content in released.items() if today.get(name) != content] == []


def test_later_migrations_only_add(released):
    loader = MigrationLoader(None)
    before = loader.project_state(list(released))
    later = migration_files(PROJECT).keys() - released.keys()

    found = {name: breaches(before, loader.project_state([*released, name])) for name in later}

    assert {name: each for name, each in found.items() if each} == {}
    operations = [each for name in later for each in loader.disk_migrations[name].operations]
    assert [each for each in operations if isinstance(each, migrations.RunSQL)] == []  # It hides its changes.


@pytest.mark.parametrize(
    ("operation", "is_breach"),
    [
        (migrations.AddField("job", "mood", models.IntegerField(null=True)), False),
        (migrations.AddField("job", "mood", models.IntegerField(db_default=0)), False),
        (migrations.AddField("job", "mood", models.IntegerField(default=0)), True),
        (migrations.RemoveField("job", "title"), True),
        (migrations.RenameField("job", "title", "name"), True),
        (migrations.AlterField("job", "title", models.CharField(max_length=5)), True),
        (migrations.AlterField("job", "title", models.TextField(unique=True)), True),
        (migrations.AddConstraint("job", models.UniqueConstraint(fields=["title"], name="one")), True),
    ],
)
def test_only_an_optional_column_is_no_breach(operation, is_breach):
    before = MigrationLoader(None).project_state()
    after = before.clone()
    operation.state_forwards("jobs", after)

    assert bool(breaches(before, after)) is is_breach
