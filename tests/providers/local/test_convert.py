import gguf
import numpy as np
import pytest

from skillbench.core.errors import SkillbenchError
from skillbench.providers.local import convert
from skillbench.providers.local.source import Repository


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)


def converted(folder, files, quantisation=None):
    lay_out(folder, files)
    plan = convert.plan(Repository("made/up", quantisation), folder)
    convert.write(plan, sorted(folder.glob("*.safetensors")), folder / "out.gguf", lambda *_: None)
    return gguf.GGUFReader(folder / "out.gguf")


def values(reader):
    return {each.name: gguf.dequantize(each.data, each.tensor_type) for each in reader.tensors}


@pytest.mark.parametrize(("stored_as", "shards"), [("BF16", 1), ("F16", 3), ("F32", 2)])
@pytest.mark.parametrize(("quantisation", "tolerance"), [("F16", 0), ("Q8_0", 0.005), ("Q4_0", 0.13)])
def test_weights_survive(tmp_path, monkeypatch, checkpoint, stored_as, shards, quantisation, tolerance):
    monkeypatch.setattr(convert, "_VALUES_AT_ONCE", 5 * 64)
    reader = converted(tmp_path, checkpoint.files(stored_as, shards), quantisation)
    got, given = values(reader), checkpoint.tensors
    assert len(got) == len(given)
    assert np.abs(got["blk.0.ffn_up.weight"] - given["model.layers.0.mlp.up_proj.weight"]).max() <= tolerance
    assert (got["output_norm.weight"] == given["model.norm.weight"]).all()
    kinds = {each.name: each.tensor_type.name for each in reader.tensors}
    assert kinds["blk.0.ffn_up.weight"] == quantisation
    assert kinds["blk.0.ffn_down.weight"] == "F16"  # rows of 40 do not fill blocks of 32


@pytest.mark.parametrize("part", ["q", "k"])
def test_rotary_halves_are_interleaved_in_each_head(tmp_path, checkpoint, part):
    got = values(converted(tmp_path, checkpoint.files(), "F16"))[f"blk.0.attn_{part}.weight"]
    given = checkpoint.tensors[f"model.layers.0.self_attn.{part}_proj.weight"]
    assert (got[[0, 1, 2, 3, 16, 17, 31]] == given[[0, 8, 1, 9, 16, 24, 31]]).all()


def test_the_shape_and_the_tokenizer_are_recorded(tmp_path, checkpoint):
    reader = converted(tmp_path, checkpoint.files())
    expected = {
        "llama.attention.head_count_kv": 2,
        "llama.rope.dimension_count": 16,
        "tokenizer.ggml.pre": "gpt-2",
        "tokenizer.ggml.tokens": ["<end>", "a", "b", "ab", "[PAD4]", "[PAD5]"],
        "tokenizer.ggml.token_type": [3, 1, 1, 1, 5, 5],
        "tokenizer.ggml.merges": ["a b"],
        "tokenizer.ggml.eos_token_id": 0,
        "tokenizer.chat_template": "{{ messages[0].content }}",
    }
    assert {name: reader.fields[name].contents() for name in expected} == expected


def test_llama_3_scaling_slows_only_long_waves(tmp_path, checkpoint):
    checkpoint.config["rope_scaling"] = {
        "rope_type": "llama3",
        "factor": 8,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 512,
    }
    factors = values(converted(tmp_path, checkpoint.files()))["rope_freqs.weight"]
    assert factors == pytest.approx([1, 1, 1, 1.710, 8, 8, 8, 8], abs=0.001)


@pytest.mark.parametrize(("layers", "expected"), [(1, "Q8_0"), (100_000, "Q4_0")])
def test_only_a_large_model_is_cut_to_four_bits(tmp_path, checkpoint, layers, expected):
    checkpoint.config["num_hidden_layers"] = layers
    lay_out(tmp_path, checkpoint.files())
    assert convert.plan(Repository("made/up"), tmp_path).quantisation == expected


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("config", {"model_type": "gpt2"}, "architecture is gpt2"),
        ("config", {"hidden_act": "gelu"}, "activation is gelu"),
        ("config", {"rope_scaling": {"type": "yarn"}}, "yarn position scaling"),
        ("config", {"quantization_config": {}}, "already quantised"),
        ("config", {"hidden_size": None}, "damaged"),
        ("tokenizer", {"pre_tokenizer": {"type": "Metaspace"}}, "its tokenizer"),
        ("tokenizer", {"model": {"type": "Unigram"}}, "its tokenizer"),
        ("tokenizer_config", {"chat_template": None}, "no chat template"),
        ("tensors", {"vision.weight": np.zeros(2, "<f4")}, "no tensor vision.weight"),
    ],
)
def test_what_cannot_be_converted_is_refused(tmp_path, checkpoint, part, change, message):
    getattr(checkpoint, part).update(change)
    with pytest.raises(SkillbenchError, match=message):
        converted(tmp_path, checkpoint.files())


def test_cut_off_weights_are_refused(tmp_path, checkpoint):
    files = checkpoint.files()
    files["model.safetensors"] = files["model.safetensors"][:-100]
    with pytest.raises(SkillbenchError, match="damaged"):
        converted(tmp_path, files)


def test_a_quantisation_that_cannot_be_made_lists_those_that_can(tmp_path, checkpoint):
    with pytest.raises(SkillbenchError, match="Q8_0, Q4_0, F16"):
        converted(tmp_path, checkpoint.files(), "Q4_K_M")
