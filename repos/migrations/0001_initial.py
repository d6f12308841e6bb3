import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='ImportedFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.TextField(unique=True)),
                ('digest', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Repo',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('mode', models.CharField(blank=True, choices=[('worktree', 'worktree'), ('direct', 'direct'), ('staged', 'staged')], max_length=10, verbose_name='mode')),
                ('base_branch', models.CharField(blank=True, max_length=250, verbose_name='base branch')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('extra_paths', models.JSONField(blank=True, default=list, verbose_name='extra paths')),
                ('read_only_paths', models.JSONField(blank=True, default=list, verbose_name='read-only paths')),
                ('allow', models.JSONField(blank=True, default=list, verbose_name='allowed commands')),
                ('unlisted', models.CharField(blank=True, choices=[('deny', 'refuse and record'), ('ask', 'ask me'), ('allow', 'allow (sandbox only)')], max_length=10, verbose_name='other commands')),
                ('web', models.BooleanField(blank=True, null=True, verbose_name='web search and fetch')),
                ('trust_repo_settings', models.BooleanField(blank=True, null=True, verbose_name="trust the repo's Claude settings")),
                ('bash_default_minutes', models.FloatField(blank=True, null=True, verbose_name='minutes for a command')),
                ('bash_max_minutes', models.FloatField(blank=True, null=True, verbose_name='most minutes for a command')),
                ('wall_clock_minutes', models.FloatField(blank=True, null=True, verbose_name='most minutes for a run')),
                ('daily_budget_usd', models.FloatField(blank=True, null=True, verbose_name='daily budget (USD)')),
                ('setup', models.TextField(blank=True, verbose_name='setup command')),
                ('check_command', models.TextField(blank=True, verbose_name='check command')),
                ('copy_files', models.JSONField(blank=True, default=list, verbose_name='files to copy')),
                ('inputs', models.JSONField(blank=True, default=list, verbose_name='inputs')),
                ('env', models.JSONField(blank=True, default=dict, verbose_name='environment')),
                ('env_pass', models.JSONField(blank=True, default=list, verbose_name='variables to pass on')),
                ('auto_push', models.BooleanField(blank=True, null=True, verbose_name='push after a merge')),
                ('sandbox', models.BooleanField(blank=True, null=True, verbose_name='sandbox')),
                ('sandbox_read', models.JSONField(blank=True, default=list, verbose_name='toolchain folders')),
                ('sandbox_write', models.JSONField(blank=True, default=list, verbose_name='cache folders')),
                ('sandbox_enable', models.JSONField(blank=True, default=list, verbose_name='Safehouse features')),
                ('sandbox_profile', models.CharField(blank=True, max_length=1000, verbose_name='macOS profile')),
                ('daily_request_limit', models.PositiveIntegerField(blank=True, null=True, verbose_name='requests a day')),
                ('human_queue', models.CharField(blank=True, max_length=1000, verbose_name='human queue file')),
                ('memory_file', models.CharField(blank=True, max_length=1000, verbose_name='memory file')),
                ('notify_decision', models.BooleanField(blank=True, null=True, verbose_name='when a decision is needed')),
                ('notify_done', models.BooleanField(blank=True, null=True, verbose_name='when a job is done')),
                ('notify_failed', models.BooleanField(blank=True, null=True, verbose_name='when a job fails')),
                ('notify_held', models.BooleanField(blank=True, null=True, verbose_name='when the queue is held')),
                ('name', models.CharField(max_length=100, unique=True, verbose_name='name')),
                ('path', models.CharField(max_length=1000, unique=True, verbose_name='path')),
            ],
            options={
                'verbose_name': 'repo',
                'verbose_name_plural': 'repos',
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='RepoDefaults',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('mode', models.CharField(blank=True, choices=[('worktree', 'worktree'), ('direct', 'direct'), ('staged', 'staged')], max_length=10, verbose_name='mode')),
                ('base_branch', models.CharField(blank=True, max_length=250, verbose_name='base branch')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('extra_paths', models.JSONField(blank=True, default=list, verbose_name='extra paths')),
                ('read_only_paths', models.JSONField(blank=True, default=list, verbose_name='read-only paths')),
                ('allow', models.JSONField(blank=True, default=list, verbose_name='allowed commands')),
                ('unlisted', models.CharField(blank=True, choices=[('deny', 'refuse and record'), ('ask', 'ask me'), ('allow', 'allow (sandbox only)')], max_length=10, verbose_name='other commands')),
                ('web', models.BooleanField(blank=True, null=True, verbose_name='web search and fetch')),
                ('trust_repo_settings', models.BooleanField(blank=True, null=True, verbose_name="trust the repo's Claude settings")),
                ('bash_default_minutes', models.FloatField(blank=True, null=True, verbose_name='minutes for a command')),
                ('bash_max_minutes', models.FloatField(blank=True, null=True, verbose_name='most minutes for a command')),
                ('wall_clock_minutes', models.FloatField(blank=True, null=True, verbose_name='most minutes for a run')),
                ('daily_budget_usd', models.FloatField(blank=True, null=True, verbose_name='daily budget (USD)')),
                ('setup', models.TextField(blank=True, verbose_name='setup command')),
                ('check_command', models.TextField(blank=True, verbose_name='check command')),
                ('copy_files', models.JSONField(blank=True, default=list, verbose_name='files to copy')),
                ('inputs', models.JSONField(blank=True, default=list, verbose_name='inputs')),
                ('env', models.JSONField(blank=True, default=dict, verbose_name='environment')),
                ('env_pass', models.JSONField(blank=True, default=list, verbose_name='variables to pass on')),
                ('auto_push', models.BooleanField(blank=True, null=True, verbose_name='push after a merge')),
                ('sandbox', models.BooleanField(blank=True, null=True, verbose_name='sandbox')),
                ('sandbox_read', models.JSONField(blank=True, default=list, verbose_name='toolchain folders')),
                ('sandbox_write', models.JSONField(blank=True, default=list, verbose_name='cache folders')),
                ('sandbox_enable', models.JSONField(blank=True, default=list, verbose_name='Safehouse features')),
                ('sandbox_profile', models.CharField(blank=True, max_length=1000, verbose_name='macOS profile')),
                ('daily_request_limit', models.PositiveIntegerField(blank=True, null=True, verbose_name='requests a day')),
                ('human_queue', models.CharField(blank=True, max_length=1000, verbose_name='human queue file')),
                ('memory_file', models.CharField(blank=True, max_length=1000, verbose_name='memory file')),
                ('notify_decision', models.BooleanField(blank=True, null=True, verbose_name='when a decision is needed')),
                ('notify_done', models.BooleanField(blank=True, null=True, verbose_name='when a job is done')),
                ('notify_failed', models.BooleanField(blank=True, null=True, verbose_name='when a job fails')),
                ('notify_held', models.BooleanField(blank=True, null=True, verbose_name='when the queue is held')),
            ],
            options={
                'verbose_name': 'defaults',
                'verbose_name_plural': 'defaults',
            },
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('setting', models.CharField(max_length=30)),
                ('value', models.TextField()),
                ('by', models.CharField(max_length=200)),
                ('why', models.TextField()),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('repo', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='repos.repo')),
            ],
        ),
    ]
