from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('oauth2_provider', '0022_refreshtoken_token_family_index'),
    ]

    operations = [
        migrations.CreateModel(
            name='LoginLink',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Connector',
            fields=[
            ],
            options={
                'verbose_name': 'chat connector',
                'verbose_name_plural': 'chat connectors',
                'proxy': True,
                'indexes': [],
                'constraints': [],
            },
            bases=('oauth2_provider.application',),
        ),
    ]
