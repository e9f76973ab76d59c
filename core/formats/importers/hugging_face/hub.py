"""Fetches a model's configs from the Hub. No weights and no code are fetched."""

from pathlib import Path

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import disable_progress_bars

from ....errors import SandboxError


def fetch(repository: str, name: str) -> Path | None:
    """The file, or None if the model has none of that name."""
    try:
        with disable_progress_bars():  # they write to stderr, which a windowed program lacks
            return Path(huggingface_hub.hf_hub_download(repository, name))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the Hub's errors, its HTTP client's and the disk's have no common base
        raise SandboxError(f"{name} could not be fetched ({_reason(error)})") from None


def _reason(error: BaseException) -> str:
    if isinstance(error, errors.GatedRepoError):
        return "the model is gated: accept its terms on its page, then run `hf auth login`"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "the model was not found: check its name, or run `hf auth login` if it is private"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "offline mode is on, and it is not in the cache: unset HF_HUB_OFFLINE"
    if isinstance(error, errors.HfHubHTTPError):
        return f"the Hub answered {error.response.status_code} {error.response.reason_phrase}"
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else None
    if isinstance(cause, errors.HfHubHTTPError | errors.OfflineModeIsEnabled):
        return _reason(cause)
    words = next(iter(str(cause or error).strip().splitlines()), type(cause or error).__name__)[:200]
    return f"the Hub cannot be reached, so you may be offline: {words}" if cause else words
