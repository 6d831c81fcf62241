"""A tiny made-up Llama checkpoint, and a stand-in for the hub on loopback."""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants

REVISION = "abcdef0123456789" * 2 + "abcdef01"
WIDTH, HEAD, VOCABULARY = 64, 16, 6
SHAPES = {
    "model.embed_tokens.weight": (VOCABULARY, WIDTH),
    "model.norm.weight": (WIDTH,),
    "model.layers.0.input_layernorm.weight": (WIDTH,),
    "model.layers.0.post_attention_layernorm.weight": (WIDTH,),
    "model.layers.0.self_attn.q_proj.weight": (WIDTH, WIDTH),
    "model.layers.0.self_attn.k_proj.weight": (2 * HEAD, WIDTH),
    "model.layers.0.self_attn.v_proj.weight": (2 * HEAD, WIDTH),
    "model.layers.0.self_attn.o_proj.weight": (WIDTH, WIDTH),
    "model.layers.0.mlp.gate_proj.weight": (40, WIDTH),
    "model.layers.0.mlp.up_proj.weight": (40, WIDTH),
    "model.layers.0.mlp.down_proj.weight": (WIDTH, 40),
}


class Checkpoint:
    def __init__(self):
        random = np.random.default_rng(0)
        # Multiples of 1/64 are exact in every stored type.
        self.tensors = {name: (random.integers(-64, 64, shape) / 64).astype("<f4") for name, shape in SHAPES.items()}
        self.config = {
            "model_type": "llama",
            "vocab_size": VOCABULARY,
            "hidden_size": WIDTH,
            "intermediate_size": 40,
            "num_hidden_layers": 1,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "max_position_embeddings": 512,
            "rope_scaling": None,
        }
        self.tokenizer = {
            "added_tokens": [{"id": 0, "content": "<end>", "special": True}],
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
            "model": {"type": "BPE", "vocab": {"<end>": 0, "a": 1, "b": 2, "ab": 3}, "merges": ["a b"]},
        }
        self.tokenizer_config = {"eos_token": "<end>", "chat_template": "{{ messages[0].content }}"}

    def files(self, stored_as="BF16", shards=1):
        files = {
            f"{name}.json": json.dumps(getattr(self, name)).encode()
            for name in ("config", "tokenizer", "tokenizer_config")
        }
        for index in range(shards):
            name = "model.safetensors" if shards == 1 else f"model-{index + 1:05}-of-{shards:05}.safetensors"
            files[name] = _safetensors(list(self.tensors.items())[index::shards], stored_as)
        return files


def _safetensors(tensors, stored_as):
    header, body = {}, b""
    for name, values in tensors:
        forms = {"F16": values.astype("<f2"), "BF16": (values.view("<u4") >> 16).astype("<u2")}
        data = forms.get(stored_as, values).tobytes()
        header[name] = {"dtype": stored_as, "shape": values.shape, "data_offsets": [len(body), len(body) + len(data)]}
        body += data
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body


@dataclass
class Hub:
    """Serves `files` under any repository's name, or answers everything with `status`."""

    files: dict[str, bytes] = field(default_factory=dict)
    status: int | None = 200  # None hangs up
    error_code: str = ""
    requests: list[str] = field(default_factory=list)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        hub.requests.append(f"{self.command} {self.path}")
        if hub.status is None:
            return
        if hub.status != 200:
            body = b"{}"
        elif "/resolve/" in self.path:
            body = hub.files[self.path.split(f"/{REVISION}/")[1]]
        else:
            siblings = [{"rfilename": name} for name in hub.files]
            body = json.dumps({"id": "made/up", "sha": REVISION, "siblings": siblings}).encode()
        self.send_response(hub.status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("X-Error-Code", hub.error_code)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def checkpoint():
    return Checkpoint()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub = Hub()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("SKILLBENCH_MODELS_DIR", str(tmp_path / "models"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.hub
        server.shutdown()
