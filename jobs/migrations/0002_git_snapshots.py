from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0001_initial'),
        ('repos', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='job',
            name='git_watch',
            field=models.JSONField(blank=True, help_text='File times as of the last snapshot.', null=True),
        ),
        migrations.AddField(
            model_name='job',
            name='merge_blocker',
            field=models.JSONField(blank=True, help_text="The first one's code and files.", null=True),
        ),
        migrations.AddField(
            model_name='merge',
            name='stand_in',
            field=models.CharField(blank=True, db_default='', default='', help_text='A merge commit on no branch, for the diff and the revert of a merge that made none.', max_length=64),
        ),
        migrations.AddField(
            model_name='run',
            name='snapshot',
            field=models.JSONField(blank=True, help_text='What git said about the job after it.', null=True),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('has_unmerged_commits', True), ('merge_blocker__isnull', True)), fields=['status', 'id'], name='job_ready_to_merge'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('has_unmerged_commits', True), ('merge_blocker__isnull', False)), fields=['status', 'id'], name='job_blocked_from_merge'),
        ),
    ]
