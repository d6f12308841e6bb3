from django.db import migrations


def add_places(apps, schema_editor):
    """Adds a view of the trigram index in which a word of two characters can be looked up. It stores nothing."""
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("CREATE VIRTUAL TABLE jobs_trigram_places USING fts5vocab(jobs_trigrams, instance)")


def drop_places(apps, schema_editor):
    schema_editor.execute("DROP TABLE IF EXISTS jobs_trigram_places")


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0014_translations'),
    ]

    operations = [
        migrations.RunPython(add_places, drop_places),
    ]
