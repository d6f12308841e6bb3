import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('jobs', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Artifact',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.TextField(help_text='As listed.', verbose_name='path')),
                ('location', models.TextField(blank=True, help_text='The same for each spelling of the path.')),
                ('source', models.TextField(blank=True, help_text='The real, absolute path at the time.')),
                ('kind', models.CharField(choices=[('audio', 'audio'), ('video', 'video'), ('image', 'image'), ('text', 'text'), ('file', 'file')], max_length=10, verbose_name='kind')),
                ('size', models.BigIntegerField(blank=True, null=True, verbose_name='size')),
                ('problem', models.TextField(blank=True, help_text='When it was listed. See also current_problem().')),
                ('fingerprint', models.CharField(blank=True, help_text='Of the source at the time.', max_length=100)),
                ('take', models.CharField(blank=True, help_text='Shared by listings of an unchanged file.', max_length=32)),
                ('preview_tries_left', models.PositiveSmallIntegerField(db_index=True, default=0)),
                ('preview_error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='artifacts', to='jobs.job', verbose_name='job')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='artifacts', to='jobs.run')),
            ],
            options={
                'verbose_name': 'artifact',
                'verbose_name_plural': 'artifacts',
                'ordering': ['pk'],
            },
        ),
    ]
