"""Which of a repository's files to download."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from skillbench.core.errors import SkillbenchError
from skillbench.providers.local.source import Repository

# Q4_K_M is what llama.cpp itself takes from a repository; the rest follow by nearness to it.
_PREFERRED = ("Q4_K_M", "Q5_K_M", "Q4_K_S", "Q6_K", "Q8_0", "Q5_0", "Q4_0", "F16", "BF16", "F32")
_QUANTISATION = re.compile(r"(?<![A-Z0-9])((?:UD-)?[IT]?Q\d(?:_[A-Z0-9]{1,3})*|B?F16|F32|MXFP4)(?![A-Z0-9])")
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)", re.IGNORECASE)
_NOT_A_MODEL = re.compile(r"mmproj|imatrix\.gguf$", re.IGNORECASE)
_SHARD = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_REQUIRED = ("config.json", "tokenizer.json")
_OPTIONAL = ("tokenizer_config.json", "chat_template.jinja", "chat_template.json")


def has_gguf(files: Sequence[str]) -> bool:
    return bool(_gguf_models(files))


def choose_gguf(repository: Repository, files: Sequence[str]) -> tuple[str, list[str]]:
    """The quantisation, and its file or the parts of it in order."""
    models = _gguf_models(files)
    if repository.quantisation:
        wanted = repository.quantisation if repository.quantisation in models else None
    elif len(models) == 1:
        (wanted,) = models
    else:
        wanted = next((each for each in _PREFERRED if each in models), None)
    if wanted is None:
        raise SkillbenchError(
            f"{repository.name} has no {repository.quantisation or 'usual'} quantisation. "
            f"Write local/{repository.name}:QUANT with one of: {', '.join(sorted(models))}."
        )
    return wanted, models[wanted]


def choose_checkpoint(repository: Repository, files: Sequence[str]) -> tuple[list[str], list[str]]:
    """The small files that describe a safetensors model, and those that hold its weights."""
    shards = sorted(name for name in files if _SHARD.fullmatch(name))
    if not shards:
        raise SkillbenchError(f"{repository.name} has neither GGUF files nor model.safetensors.")
    for name in _REQUIRED:
        if name not in files:
            raise cannot_convert(repository.name, f"it has no {name}")
    if "model.safetensors" in shards:
        shards = ["model.safetensors"]
    return [name for name in (*_REQUIRED, *_OPTIONAL) if name in files], shards


def cannot_convert(name: str, reason: str) -> SkillbenchError:
    return SkillbenchError(f"Cannot convert {name}: {reason}. Name a GGUF file, or a repository that has them.")


def _gguf_models(files: Sequence[str]) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    for name in sorted(files):
        if name.lower().endswith(".gguf") and not _NOT_A_MODEL.search(name):
            parts.setdefault(_PART.sub("", name), []).append(name)
    models: dict[str, list[str]] = {}
    for whole in sorted(parts, key=len):
        found = _QUANTISATION.findall(whole.upper())
        label = found[-1] if found else re.sub(r"\W", "_", PurePosixPath(whole).stem.upper(), flags=re.ASCII)
        models.setdefault(label, parts[whole])
    return models
