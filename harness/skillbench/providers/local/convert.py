"""Safetensors of a Llama model to one GGUF file, a tensor at a time and without torch."""

import errno
import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from skillbench.core.errors import SkillbenchError
from skillbench.core.text import shorten
from skillbench.providers.local.architecture import Llama, read_architecture
from skillbench.providers.local.choice import cannot_convert
from skillbench.providers.local.source import Progress, Repository
from skillbench.providers.local.vocabulary import Vocabulary, read_vocabulary

_QUANTISATIONS = ("Q8_0", "Q4_0", "F16")
_LARGE_MODEL_PARAMETERS = 10**9
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_VALUES_AT_ONCE = 2**17  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Plan:
    name: str
    quantisation: str
    model: Llama
    vocabulary: Vocabulary


@dataclass(frozen=True)
class _Tensor:
    name: str
    source: LocalTensor
    kind: Kind

    @property
    def size(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.source.shape, self.kind))


def plan(repository: Repository, folder: Path) -> Plan:
    """All that can be checked without the weights."""
    if repository.quantisation not in (None, *_QUANTISATIONS):
        raise SkillbenchError(
            f"{repository.name} has no GGUF files, and conversion cannot make {repository.quantisation}. "
            f"Choose one of: {', '.join(_QUANTISATIONS)}."
        )
    with _malformed_is_refused(repository.name):
        model = read_architecture(repository.name, folder)
        vocabulary = read_vocabulary(repository.name, folder, model.vocab_size)
    # Q4_0 is about half as fast again on a CPU. A small model is quick anyway, and has less quality to spare.
    usual = "Q4_0" if model.rough_parameters >= _LARGE_MODEL_PARAMETERS else "Q8_0"
    return Plan(repository.name, repository.quantisation or usual, model, vocabulary)


def write(plan: Plan, shards: Sequence[Path], target: Path, progress: Progress) -> None:
    with _malformed_is_refused(plan.name):
        tensors = list(_tensors(plan, shards))
    total = sum(tensor.size for tensor in tensors)
    if shutil.disk_usage(target.parent).free < total:
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        _write_head(writer, plan, tensors)
        done = 0
        for tensor in tensors:
            with _malformed_is_refused(plan.name):
                data = _encode(tensor, plan.model)
            writer.write_tensor_data(data)
            done += tensor.size
            progress(f"Converting to {plan.quantisation}", done, total)


def _write_head(writer: gguf.GGUFWriter, plan: Plan, tensors: Sequence[_Tensor]) -> None:
    writer.add_name(plan.name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{plan.quantisation}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    plan.model.add_to(writer)
    plan.vocabulary.add_to(writer)
    factors = plan.model.rope_factors()
    if factors is not None:
        writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)
    for tensor in tensors:
        writer.add_tensor_info(tensor.name, tensor.source.shape, np.dtype(np.float32), tensor.size, tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    if factors is not None:
        writer.write_tensor_data(factors)


def _tensors(plan: Plan, shards: Sequence[Path]) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, plan.model.num_hidden_layers)
    for shard in shards:
        for stored_name, source in SafetensorsLocal(shard).tensors.items():
            if stored_name.endswith("rotary_emb.inv_freq"):  # llama.cpp computes these itself
                continue
            name = names.get_name(stored_name, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise cannot_convert(plan.name, f"a Llama model has no tensor {stored_name}")
            if source.dtype not in _STORED_AS:
                raise cannot_convert(plan.name, f"{stored_name} is stored as {source.dtype}")
            yield _Tensor(name, source, _kind(name, source.shape, Kind[plan.quantisation]))


def _kind(name: str, shape: Sequence[int], wanted: Kind) -> Kind:
    if len(shape) == 1:
        return Kind.F32
    if shape[-1] % gguf.GGML_QUANT_SIZES[wanted][0]:
        return Kind.F16
    if wanted is Kind.Q4_0 and name in ("token_embd.weight", "output.weight"):
        return Kind.Q8_0  # their errors go straight into the choice of token
    return wanted


def _encode(tensor: _Tensor, model: Llama) -> NDArray[Any]:
    source = tensor.source
    stored = np.asarray(source.mmap_bytes()).view(_STORED_AS[source.dtype]).reshape(source.shape)
    if ".attn_q." in tensor.name or ".attn_k." in tensor.name:
        # Transformers keeps a head's two rotary halves apart; llama.cpp wants them interleaved.
        stored = stored.reshape(-1, 2, model.head_dim // 2, *source.shape[1:]).swapaxes(1, 2).reshape(source.shape)
    rows = stored.reshape(-1, source.shape[-1])
    step = max(1, _VALUES_AT_ONCE // source.shape[-1])
    pieces = (_as_float32(rows[start : start + step], source.dtype) for start in range(0, len(rows), step))
    return np.concatenate([gguf.quantize(piece, tensor.kind) for piece in pieces])


def _as_float32(values: NDArray[Any], stored_as: str) -> NDArray[np.float32]:
    if stored_as == "BF16":  # which numpy lacks: it is the upper half of a float32
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)


@contextmanager
def _malformed_is_refused(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError) as error:
        cause = shorten(f"{type(error).__name__}: {error}", 160)
        raise cannot_convert(name, f"its files are damaged or of an unknown form ({cause})") from error
