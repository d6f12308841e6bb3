"""Shows each machine's state, and retires one."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext as _

from ccbridge.core.actors import OWNER
from ccbridge.core.models import Machine
from ccbridge.ui.actions import posted_text
from ccbridge.ui.pages import PageAdmin, refusal_as_message
from jobs.models import Job, Status
from jobs.services import machines


@admin.register(Machine)
class MachineAdmin(PageAdmin):
    menu_order = 35

    def get_urls(self) -> list[URLPattern]:
        return [self.action_route("retire/", self.retire, "retire"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        states = machines.list_machines(by=OWNER)
        running = list(Job.objects.filter(status=Status.RUNNING).for_cards().order_by("pk"))
        shown = [
            (state, [job for job in running if len(states) == 1 or job.machine == state.name])
            for state in states
        ]
        return self.page(request, "web/machines.html", title=_("Machines"), machines=shown)

    def retire(self, request: HttpRequest) -> HttpResponse:
        with refusal_as_message(request):
            machines.retire_machine(name=posted_text(request, "name"), by=OWNER)
        return self.go_to("changelist")
