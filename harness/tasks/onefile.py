"""What the tasks whose solution is one file have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from agents import Brief
from harness.tasks.protocol import GradedTask, Solution


class OneFileTask(GradedTask):
    if TYPE_CHECKING:  # Each subclass has these as dataclass fields, in an order of its own.
        brief: Brief
        reference_code: str | None
        labels: Mapping[str, str]
        insecure: Solution | None

    @property
    def id(self) -> str:
        return self.brief.task

    @property
    def metadata(self) -> Mapping[str, str]:
        return self.labels

    @property
    def briefs(self) -> tuple[Brief]:
        return (self.brief,)

    @property
    def reference(self) -> Solution | None:
        return None if self.reference_code is None else Solution(self.reference_code)
