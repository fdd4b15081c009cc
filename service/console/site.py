"""What the routes share: the running service as the console's process reaches it."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from service.console.enrolments import LiveEnrolment
from service.console.tokens import Tokens
from service.console.views import Views
from service.runtime.layout import Job
from workers.bus.subscriber import ask
from workers.common.errors import NoAnswer

if TYPE_CHECKING:
    from workers.matching.templater import Templater

MAX_STREAMS = 8


class Site:
    """Matching is loaded only when a page needs it, so that an idle console stays small."""

    def __init__(self, job: Job) -> None:
        self.job, self.tokens, self.views = job, Tokens(job.config.store_path), Views()
        self.enrolments: dict[str, LiveEnrolment] = {}
        self.free_streams = threading.Semaphore(MAX_STREAMS)

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        answer = ask(self.job.private("questions"), question)
        if answer is None:
            raise NoAnswer("the identification worker is not answering")
        return answer

    @cached_property
    def templater(self) -> "Templater":
        from workers.matching.templater import Templater

        return Templater(replace(self.job.config.matching, matcher="default"))
