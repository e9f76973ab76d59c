"""What happens to a request before the scheduler that decodes it gets it."""

from heapq import heapreplace

from .deployment import Deployment
from .lane.batching import Request


class Host:
    """Tokenizes prompts one after the other."""

    def __init__(self, deployment: Deployment) -> None:
        scheduler, clock_hz = deployment.scheduler, deployment.chip.clock
        self._request_s = scheduler.request_time.at(clock_hz)
        self._token_s = scheduler.prompt_token_time.at(clock_hz)
        self._free_s = 0.0

    def __call__(self, request: Request) -> float:
        self._free_s = max(self._free_s, request.sent_s) + request.prompt * self._token_s
        return self._free_s + self._request_s


class PrefillPool:
    """One decoding lane's share of a pool that computes prompts and sends their KV cache over.

    A prompt that finds a server free is computed alone. One that must queue shares full steps with others.
    """

    def __init__(self, pool: Deployment, decoder: Deployment, busy_lanes: int) -> None:
        self._pool, self._host = pool, Host(pool)
        share = pool.lanes / busy_lanes
        self._free_s = [0.0] * max(round(share), 1)
        self._stretch = len(self._free_s) / share  # a server also works for the other lanes
        self._bytes_per_s = min(pool.way_out_bytes_per_s(), decoder.way_out_bytes_per_s())
        self._active_j = 0.0
        self._requests = 0

    @property
    def active_j_per_request(self) -> float:
        return self._active_j / self._requests * self._pool.split.tensor

    def __call__(self, request: Request) -> float:
        arrived_s, times = self._host(request), self._pool.times
        start_s = max(arrived_s, self._free_s[0])
        alone_s, active_j = times.prompt(request.prompt, request.done)
        busy_s = alone_s
        if start_s > arrived_s:
            busy_s, active_j = times.prompt(request.prompt, request.done, self._pool.prompts_a_step)
        heapreplace(self._free_s, start_s + busy_s * self._stretch)
        self._active_j += active_j
        self._requests += 1
        request.done, request.first_token_s = request.prompt, start_s + alone_s
        return request.first_token_s + self._pool.cache_bytes(request.prompt) / self._bytes_per_s
