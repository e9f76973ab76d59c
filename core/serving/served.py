"""What serving a load gives."""

from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from ..results.trust import Trust, served_trust
from ..workload.workload import Workload

if TYPE_CHECKING:
    from ..results.result import Result


@dataclass(frozen=True, slots=True)
class Served:
    """Times are means over requests unless they say otherwise. Rates and dollars are of all chips."""

    first_token_s: float
    next_token_s: float
    request_s: float
    first_token_p99_s: float
    next_token_p99_s: float  # of each request's own mean
    longest_gap_s: float  # between two tokens of one answer
    tokens_per_s: float  # generated
    requests_per_s: float
    energy_per_token_j: float
    usd_per_hour: float
    usd_per_million_tokens: float
    power_w: float  # the mean of one chip
    users: float  # requests in flight, queued ones included
    batch: int  # the most requests that decoded in one step of one copy
    most_users: int  # that can run at once; more queue
    chips: int  # of both pools
    split: str  # in words
    buildable: bool
    software: str
    work: Workload  # a usual decode step, with the split used
    step: "Result" = field(repr=False, compare=False)  # of the nearest decode step that was simulated
    warnings: list[str]

    @property
    def tokens_per_s_per_user(self) -> float:
        return 1.0 / self.next_token_s

    @property
    def tokens_per_s_per_chip(self) -> float:
        return self.tokens_per_s / self.chips

    @property
    def trust(self) -> Trust:
        return served_trust(self.step.trust, self.software != "none")

    @property
    def summary(self) -> str:
        where = f"{self.chips:,} chips ({self.split})" if self.chips > 1 else "one chip"
        users = f"{self.users:,.0f}" if self.users >= 10 else f"{self.users:.2g}"
        return f"{users} user{'s' * (users != '1')} on {where}"

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, with the attributes' names as keys."""
        names = [one.name for one in fields(self) if one.name != "step"]
        names += ["tokens_per_s_per_user", "tokens_per_s_per_chip"]
        work = {"workload": self.work.source, "params": dict(self.work.params)}
        return {name: getattr(self, name) for name in names} | {"trust": asdict(self.trust), "work": work}
