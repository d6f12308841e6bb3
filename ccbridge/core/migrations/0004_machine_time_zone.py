from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0003_web_push")]

    operations = [
        migrations.AddField(
            model_name="machine",
            name="time_zone",
            field=models.CharField(blank=True, db_default="", max_length=100),
        ),
    ]
