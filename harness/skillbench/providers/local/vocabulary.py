"""A checkpoint's tokenizer, in llama.cpp's terms."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf

from skillbench.providers.local.choice import cannot_convert

_LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# llama.cpp knows each way of splitting text by a name. A wrong one would load, and quietly spoil every answer.
_PRE_TOKENIZERS = {
    ("bytes by words",): "gpt-2",
    ("single digits", "bytes by words"): "smollm",
    (_LLAMA_3_SPLIT, "bytes"): "llama-bpe",
}


@dataclass(frozen=True)
class Vocabulary:
    pre_tokenizer: str
    tokens: list[str]
    types: list[gguf.TokenType]
    special: gguf.SpecialVocab

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.pre_tokenizer)
        writer.add_token_list(self.tokens)
        writer.add_token_types(self.types)
        self.special.add_to_gguf(writer, quiet=True)


def read_vocabulary(name: str, folder: Path, size: int) -> Vocabulary:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    splitting = tokenizer.get("pre_tokenizer") or {}
    pre_tokenizer = _PRE_TOKENIZERS.get(tuple(map(_describe, splitting.get("pretokenizers", [splitting]))))
    if tokenizer["model"].get("type") != "BPE" or tokenizer.get("normalizer") or not pre_tokenizer:
        raise cannot_convert(name, "its tokenizer is not the byte-level BPE of SmolLM, GPT-2 or Llama 3")

    tokens = [f"[PAD{index}]" for index in range(size)]
    types = [gguf.TokenType.UNUSED] * size
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index], types[index] = token, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", ()):
        tokens[added["id"]] = added["content"]
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED

    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    if not special.chat_template:
        raise cannot_convert(name, "it has no chat template, so it is not a model that follows instructions")
    return Vocabulary(pre_tokenizer, tokens, types, special)


def _describe(step: dict[str, Any]) -> str:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return "bytes by words" if step.get("use_regex", True) else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "single digits"
        case {"type": "Split", "pattern": {"Regex": str(pattern)}}:
            return pattern
    return "unknown"
