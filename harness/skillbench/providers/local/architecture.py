"""The shape of a Llama model, read from its config.json."""

import json
import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from skillbench.core.base import Frozen
from skillbench.providers.local.choice import cannot_convert


class Llama3Scaling(Frozen):
    factor: float
    low_freq_factor: float
    high_freq_factor: float
    original_max_position_embeddings: int


class Llama(Frozen):
    """The fields have the names that config.json gives them."""

    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    max_position_embeddings: int
    rms_norm_eps: float = 1e-6
    rope_theta: float = 10_000
    scaling: Llama3Scaling | None = None

    @property
    def rough_parameters(self) -> int:
        attention = 2 * (self.num_attention_heads + self.num_key_value_heads) * self.head_dim
        return self.hidden_size * (self.vocab_size + self.num_hidden_layers * (attention + 3 * self.intermediate_size))

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        writer.add_vocab_size(self.vocab_size)
        writer.add_embedding_length(self.hidden_size)
        writer.add_feed_forward_length(self.intermediate_size)
        writer.add_block_count(self.num_hidden_layers)
        writer.add_head_count(self.num_attention_heads)
        writer.add_head_count_kv(self.num_key_value_heads)
        writer.add_key_length(self.head_dim)
        writer.add_value_length(self.head_dim)
        writer.add_rope_dimension_count(self.head_dim)
        writer.add_context_length(self.max_position_embeddings)
        writer.add_layer_norm_rms_eps(self.rms_norm_eps)
        writer.add_rope_freq_base(self.rope_theta)

    def rope_factors(self) -> NDArray[np.float32] | None:
        """What Llama 3 divides each rotary frequency by: 1 for short waves, rising to `factor` for long ones."""
        if not (scaling := self.scaling):
            return None
        wavelengths = 2 * math.pi * self.rope_theta ** (np.arange(0, self.head_dim, 2) / self.head_dim)
        turns = scaling.original_max_position_embeddings / wavelengths
        span = scaling.high_freq_factor - scaling.low_freq_factor
        unscaled = np.clip((turns - scaling.low_freq_factor) / span, 0, 1)
        return np.asarray(1 / (unscaled + (1 - unscaled) / scaling.factor), dtype=np.float32)


def read_architecture(name: str, folder: Path) -> Llama:
    written = json.loads((folder / "config.json").read_bytes())
    config: dict[str, Any] = {key: value for key, value in written.items() if value is not None}
    if config.get("model_type") != "llama":
        raise cannot_convert(name, f"its architecture is {config.get('model_type', 'not stated')}, not llama")
    if config.get("hidden_act", "silu") != "silu":
        raise cannot_convert(name, f"its activation is {config['hidden_act']}, not silu")
    if "quantization_config" in config:
        raise cannot_convert(name, "its weights are already quantised for another program")

    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    rope_type = rope.get("rope_type", rope.get("type", "default"))
    if rope_type not in ("default", "llama3"):
        raise cannot_convert(name, f"it uses {rope_type} position scaling")
    heads = config["num_attention_heads"]
    implied = {"num_key_value_heads": heads, "head_dim": config["hidden_size"] // heads}
    return Llama.model_validate(implied | config | rope | {"scaling": rope if rope_type == "llama3" else None})
