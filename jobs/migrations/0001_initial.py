import django.db.models.deletion
import django.utils.timezone
import jobs.models.job
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('repos', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Attachment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255)),
                ('size', models.BigIntegerField()),
                ('key', models.CharField(default=jobs.models.job.new_key, editable=False, max_length=32)),
                ('created_by', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('reason', models.CharField(choices=[('slot', 'waiting for a free slot'), ('repo_lock', 'another job is working in this checkout'), ('terminal', 'Claude Code is open in this checkout'), ('dependency', 'waiting for another job'), ('login', 'the Claude login needs attention'), ('usage_limit', 'the usage limit is reached'), ('budget', "today's budget is spent"), ('paused', 'the queue is paused'), ('restart', 'restart needed')], max_length=20, primary_key=True, serialize=False)),
                ('detail', models.TextField(blank=True)),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
                ('until', models.DateTimeField(help_text='From then on one job may try.', null=True)),
                ('tried_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('tries', models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.TextField(verbose_name='title')),
                ('brief', models.TextField(verbose_name='brief')),
                ('mode', models.CharField(choices=[('worktree', 'worktree'), ('direct', 'direct'), ('staged', 'staged')], max_length=10, verbose_name='mode')),
                ('sandboxed', models.BooleanField(default=False)),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('base_branch', models.CharField(blank=True, max_length=250, verbose_name='base branch')),
                ('inputs', models.JSONField(blank=True, default=list, verbose_name='inputs')),
                ('labels', models.JSONField(blank=True, default=dict, verbose_name='labels')),
                ('created_by', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('status', models.CharField(choices=[('queued', 'queued'), ('running', 'running'), ('waiting_decision', 'needs a decision'), ('done', 'done'), ('failed', 'failed'), ('cancelled', 'cancelled'), ('merged', 'merged')], default='queued', max_length=20, verbose_name='status')),
                ('status_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='updated')),
                ('waiting_on', models.CharField(blank=True, choices=[('slot', 'waiting for a free slot'), ('repo_lock', 'another job is working in this checkout'), ('terminal', 'Claude Code is open in this checkout'), ('dependency', 'waiting for another job'), ('login', 'the Claude login needs attention'), ('usage_limit', 'the usage limit is reached'), ('budget', "today's budget is spent"), ('paused', 'the queue is paused'), ('restart', 'restart needed')], max_length=20)),
                ('waiting_detail', models.TextField(blank=True)),
                ('fail_type', models.CharField(blank=True, max_length=100)),
                ('error', models.TextField(blank=True)),
                ('planning', models.BooleanField(default=False, help_text='Until the plan is accepted, nothing may change.')),
                ('run_anyway', models.BooleanField(default=False)),
                ('cancel_requested_by', models.CharField(blank=True, max_length=200)),
                ('cancel_requested_at', models.DateTimeField(blank=True, null=True)),
                ('unread', models.BooleanField(default=False, help_text='It came to rest, and the owner has not looked.')),
                ('closed', models.BooleanField(default=False, help_text='The owner accepted the latest result as it is.')),
                ('key', models.CharField(default=jobs.models.job.new_key, editable=False, max_length=32)),
                ('session_id', models.UUIDField(default=uuid.uuid4)),
                ('branch', models.CharField(blank=True, max_length=250)),
                ('workspace_state', models.JSONField(blank=True, default=dict)),
                ('has_unmerged_commits', models.BooleanField(default=False, help_text='As of the last Run, for lists.')),
                ('passed_head', models.CharField(blank=True, help_text='The commit that passed `check`.', max_length=64)),
                ('check_output', models.TextField(blank=True)),
                ('merge_intent', models.JSONField(blank=True, help_text='While set, no Run is claimed.', null=True)),
                ('result', models.JSONField(blank=True, null=True)),
                ('cost_usd', models.FloatField(default=0, verbose_name='cost')),
                ('last_seq', models.PositiveIntegerField(default=0)),
                ('depends_on', models.ManyToManyField(blank=True, related_name='dependents', to='jobs.job')),
                ('repo', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='repos.repo', verbose_name='repo')),
            ],
            options={
                'verbose_name': 'job',
                'verbose_name_plural': 'jobs',
            },
        ),
        migrations.CreateModel(
            name='Denial',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('command', models.TextField()),
                ('reason', models.TextField()),
                ('shape', models.TextField(blank=True)),
                ('folder', models.TextField(blank=True)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='denials', to='jobs.job')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Merge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('head', models.CharField(max_length=64)),
                ('commit', models.CharField(max_length=64)),
                ('reverted_by_commit', models.CharField(blank=True, max_length=64)),
                ('by', models.CharField(max_length=200)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='merges', to='jobs.job')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Message',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('by', models.CharField(max_length=200)),
                ('request_key', models.CharField(max_length=64, null=True, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('sent_at', models.DateTimeField(help_text='Handed to Claude Code, which may yet lose it.', null=True)),
                ('delivered_at', models.DateTimeField(help_text='The model has answered with it in view.', null=True)),
                ('seen', models.BooleanField(default=False, help_text='A result listed it, so it is never sent again.')),
                ('attachments', models.ManyToManyField(blank=True, related_name='messages', to='jobs.attachment')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='messages', to='jobs.job')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Push',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('branch', models.CharField(max_length=250)),
                ('state', models.CharField(choices=[('due', 'Due'), ('pushed', 'Pushed'), ('failed', 'Failed')], db_index=True, default='due', max_length=10)),
                ('error', models.TextField(blank=True)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='pushes', to='jobs.job')),
                ('repo', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pushes', to='repos.repo')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Routine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True, verbose_name='name')),
                ('brief', models.TextField(verbose_name='brief')),
                ('cron', models.CharField(max_length=100, verbose_name='schedule')),
                ('enabled', models.BooleanField(default=True, verbose_name='enabled')),
                ('title', models.CharField(blank=True, max_length=1000, verbose_name='title')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('base_branch', models.CharField(blank=True, max_length=250, verbose_name='base branch')),
                ('plan_first', models.BooleanField(default=False, verbose_name='plan first')),
                ('staged', models.BooleanField(default=False, verbose_name='staged')),
                ('inputs', models.JSONField(blank=True, default=list, verbose_name='inputs')),
                ('labels', models.JSONField(blank=True, default=dict, verbose_name='labels')),
                ('attachments', models.ManyToManyField(blank=True, related_name='routines', to='jobs.attachment')),
                ('depends_on', models.ManyToManyField(blank=True, related_name='+', to='jobs.job')),
                ('repo', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='routines', to='repos.repo', verbose_name='repo')),
            ],
            options={
                'verbose_name': 'routine',
                'verbose_name_plural': 'routines',
                'ordering': ['name'],
            },
        ),
        migrations.AddField(
            model_name='job',
            name='routine',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='jobs', to='jobs.routine'),
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('status', models.CharField(choices=[('running', 'running'), ('done', 'done'), ('partial', 'partial'), ('blocked', 'blocked'), ('failed', 'failed'), ('cancelled', 'cancelled'), ('held', 'put back in the queue'), ('deferred', 'stopped for a permission')], db_index=True, default='running', max_length=10)),
                ('fail_type', models.CharField(blank=True, max_length=100)),
                ('reason', models.TextField(blank=True)),
                ('report', models.TextField(blank=True)),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('deadline', models.DateTimeField(blank=True, null=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('recoveries', models.PositiveIntegerField(default=0)),
                ('drafts', models.JSONField(default=list, help_text='Its would-be last messages so far.')),
                ('activity', models.JSONField(blank=True, help_text='The command now running: text, started_at (ISO), limit_seconds.', null=True)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='jobs.job')),
            ],
            options={
                'ordering': ['job_id', 'number'],
            },
        ),
        migrations.CreateModel(
            name='Decision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('question', 'question'), ('permission', 'permission'), ('request', 'request')], max_length=12, verbose_name='kind')),
                ('key', models.CharField(blank=True, max_length=200)),
                ('title', models.TextField(verbose_name='title')),
                ('body', models.TextField(blank=True)),
                ('options', models.JSONField(blank=True, default=list)),
                ('recommended', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('call', models.JSONField(blank=True, help_text="A permission's tool call: id, name, input, cwd, shape, folder.", null=True)),
                ('uses_allowance', models.BooleanField(default=False, help_text='Counts toward `daily_request_limit`.')),
                ('status', models.CharField(choices=[('open', 'open'), ('answered', 'answered'), ('declined', 'declined'), ('closed', 'closed'), ('rejected', 'rejected')], db_index=True, default='open', max_length=10, verbose_name='status')),
                ('answer', models.TextField(blank=True, verbose_name='answer')),
                ('answered_by', models.CharField(blank=True, max_length=200)),
                ('answered_at', models.DateTimeField(blank=True, null=True)),
                ('passed_on', models.BooleanField(default=False, help_text='The answer has gone to the job.')),
                ('in_file', models.CharField(blank=True, help_text="The status that the human queue's files last showed for it.", max_length=10)),
                ('repo', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='decisions', to='repos.repo', verbose_name='repo')),
                ('job', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='decisions', to='jobs.job')),
                ('run', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='decisions', to='jobs.run')),
            ],
            options={
                'verbose_name': 'decision',
                'verbose_name_plural': 'decisions',
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Usage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('model', models.CharField(max_length=200)),
                ('input_tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0)),
                ('cache_read_tokens', models.BigIntegerField(default=0)),
                ('cache_write_tokens', models.BigIntegerField(default=0)),
                ('cost_usd', models.FloatField(default=0)),
                ('session_totals', models.JSONField(default=dict, help_text="Claude Code's running totals at this point.")),
                ('repo', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='usage', to='repos.repo')),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='usage', to='jobs.run')),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seq', models.PositiveIntegerField()),
                ('kind', models.CharField(choices=[('status', 'Status'), ('owner', 'Owner'), ('agent', 'Agent'), ('tool_call', 'Tool Call'), ('tool_result', 'Tool Result'), ('denial', 'Denial'), ('error', 'Error'), ('notice', 'Notice')], max_length=20)),
                ('by', models.CharField(blank=True, max_length=200)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('data', models.JSONField(default=dict, help_text='By kind: status; tool; is_error; message (its id).')),
                ('text', models.TextField()),
                ('job', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='jobs.job')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('job', 'seq'), name='event_seq_is_unique')],
            },
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['status', 'id'], name='job_by_status'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['status_at'], name='job_by_status_time'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('unread', True)), fields=['id'], name='job_unread'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('has_unmerged_commits', True)), fields=['id'], name='job_unmerged'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('merge_intent__isnull', False)), fields=['id'], name='job_merging'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('has_unmerged_commits', True)), fields=['status', 'id'], name='job_to_merge'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('unread', True)), fields=['status', 'fail_type', 'id', 'unread'], name='job_unread_by_cause'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('unread', True)), fields=['status', 'id'], name='job_unread_by_status'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('has_unmerged_commits', False), ('unread', True)), fields=['status', 'id'], name='job_unread_report'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(condition=models.Q(('mode', 'direct'), ('status', 'running')), fields=('repo',), name='one_running_direct_job_per_repo'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(fields=('job', 'number'), name='run_numbers_are_unique'),
        ),
        migrations.AddIndex(
            model_name='decision',
            index=models.Index(condition=models.Q(models.Q(('kind', 'request'), ('status', 'rejected'), _connector='OR'), models.Q(('in_file', models.F('status')), _negated=True)), fields=['repo'], name='decision_unwritten'),
        ),
    ]
