"""Listing and downloading from Hugging Face, quietly, with its failures put into plain words."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, errors, hf_hub_download
from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from skillbench.core.errors import SkillbenchError
from skillbench.core.text import shorten
from skillbench.providers.local.source import Progress

_SECONDS_TO_LIST = 30
_UNREACHABLE = (httpx2.HTTPError, ConnectionError, TimeoutError, errors.LocalEntryNotFoundError)


@dataclass(frozen=True)
class Listing:
    """A repository at one commit, so that its files belong together."""

    name: str
    revision: str
    files: tuple[str, ...]

    def download(self, file: str, progress: Progress) -> Path:
        bar = _reporting_bar(f"Downloading {file}", progress)
        with _quiet(), _explained(self.name):
            return Path(hf_hub_download(self.name, file, revision=self.revision, tqdm_class=bar)).absolute()


def list_repository(name: str) -> Listing:
    with _quiet(), _explained(name):
        try:
            info = HfApi().model_info(name, timeout=_SECONDS_TO_LIST)
        except (ValueError, TypeError, KeyError) as error:
            raise ConnectionError("the reply was not a model's description") from error
    return Listing(name, info.sha or "main", tuple(each.rfilename for each in info.siblings or ()))


def _reporting_bar(label: str, progress: Progress) -> Any:
    """The client reports progress only to a tqdm class. This one draws nothing."""

    class Bar(tqdm):  # type: ignore[misc, unused-ignore]
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: object) -> None:
            super().__init__(total=total, initial=initial, disable=True)
            self.received = initial

        def update(self, n: int = 1) -> None:
            self.n += n
            self.update_transfer(0)

        # With these two methods, a Xet download uses one bar instead of two.
        def update_transfer(self, n: int) -> None:
            self.received += n
            done = max(self.n, self.received)
            progress(label, min(done, self.total or done), self.total or None)

        def set_transfer_postfix_str(self, *_: object, **__: object) -> None:
            pass

    return Bar


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except errors.HfHubHTTPError as error:
        raise SkillbenchError(_refusal(name, error)) from error
    except _UNREACHABLE as error:
        raise SkillbenchError(
            f"Cannot reach Hugging Face to download {name} ({shorten(str(error), 120)}). "
            "The first use of a model needs the network; a GGUF file (local/PATH.gguf) never does."
        ) from error
    except RuntimeError as error:  # how the Xet downloader reports a lost connection or a full disk
        if type(error) is not RuntimeError:
            raise
        raise SkillbenchError(f"The download of {name} failed: {shorten(str(error), 200)}") from error


def _refusal(name: str, error: errors.HfHubHTTPError) -> str:
    status = error.response.status_code
    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated. Accept its terms on Hugging Face, and set HF_TOKEN."
    if status in (401, 404):
        return f"Hugging Face has no model named {name}. Check the spelling; a private one needs HF_TOKEN."
    if status == 403:
        return f"Hugging Face refused access to {name} (HTTP 403). Check HF_TOKEN, and any proxy or mirror."
    return f"Hugging Face answered HTTP {status} for {name}. Try again later."
