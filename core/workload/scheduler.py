"""How a server fills its steps with requests: the `[scheduler]` table of a software stack."""

from typing import Annotated

from ..chip.settings import Described, Setting
from ..units import Delay


class Scheduler(Described):
    """The defaults are those of a server that takes no time of its own."""

    step_tokens: Annotated[
        int,
        Setting("Step tokens", "count", "The most tokens in a step; longer prompts are cut.", (16, 2**24)),
    ] = 8192
    enough_tokens: Annotated[
        int,
        Setting(
            "Enough tokens", "count", "A step with so many of prefill takes no other prompt.", (1, 2**24)
        ),
    ] = 2**24
    max_batch: Annotated[
        int, Setting("Largest batch", "count", "The most requests that run together.", (1, 2**20))
    ] = 4096
    mixed_steps: Annotated[
        bool,
        Setting("Mixed steps", "flag", "Decoding goes on beside a prefill, instead of waiting for it."),
    ] = True
    page_tokens: Annotated[
        int, Setting("Page", "count", "Tokens in one page of the KV cache.", (1, 2**16))
    ] = 16
    memory_share: Annotated[
        float, Setting("Memory share", "number", "The share of main memory that the server takes.", (0.05, 1))
    ] = 1.0
    steps_ahead: Annotated[
        int,
        Setting(
            "Steps ahead", "count", "Steps that are already planned when a request arrives, so it waits.",
            (0, 1),
        ),
    ] = 0  # fmt: skip
    request_time: Annotated[
        Delay, Setting("Request time", "delay", "The host's time to take in a request and answer.", (0, 10))
    ] = Delay(0.0)
    prompt_token_time: Annotated[
        Delay, Setting("Prompt token time", "delay", "The host's time to tokenize, for each token.", (0, 1))
    ] = Delay(0.0)
