"""The program that runs llama.cpp's server. It is started by path and imports nothing of skillbench.

Settings come as one line of JSON on standard input, which keeps the key out of the process list. The
address goes back as one line on standard output. The process ends when its standard input closes, which
the system does for a parent that was killed.
"""

import json
import os
import sys
from typing import Any


def _start(settings: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.model_alias = {settings["alias"]}
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [settings["api_key"]]
    params.ui = False
    params.endpoint_slots = False
    params.n_parallel = settings["slots"]
    params.n_ctx = settings["slots"] * settings["context"]
    params.kv_unified = False  # so that whether a call fits never depends on its neighbours
    params.ctx_shift = False
    params.cache_ram_mib = settings["prompt_cache_mib"]
    if settings["threads"]:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    return xllamacpp.Server(params)


def main() -> None:
    to_parent = os.dup(1)
    os.dup2(2, 1)  # whatever llama.cpp prints joins the log
    server = _start(json.loads(sys.stdin.buffer.readline()))
    try:
        os.write(to_parent, f"{server.listening_address}\n".encode())
        sys.stdin.buffer.read()
    finally:
        os._exit(0)  # an orderly shutdown would wait for answers that nobody wants


if __name__ == "__main__":
    main()
