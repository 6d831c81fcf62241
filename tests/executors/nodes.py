"""Two Ray nodes on this machine, kept by a process from which the tests' projects are hidden."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]


def require_namespace():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("Ray opens many ports. Run: unshare -n sh -c 'ip link set lo up && pytest -m ray'", pytrace=False)


class Nodes:
    """A node has its own temporary folder, and its calls carry its name as the OpenAI organisation."""

    def __init__(self, hidden):
        require_namespace()
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # a socket's path must be short
        self.folder = Path(self._folder.name)
        self.variables = {"RAY_TMPDIR": str(self.folder), "RAY_AUTH_MODE": "disabled", "RAY_USAGE_STATS_ENABLED": "0"}
        self.variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Ray then takes loopback for this machine's address
        self.variables["RAY_worker_niceness"] = "0"  # or a busy machine starves the workers until they seem lost
        self._hidden = hidden
        self._keeper = None

    def running(self):
        """Starts them, unless they are up. Gives the variables that lead a run to them."""
        if self._keeper is None:
            self._start()
        return self.variables

    def _start(self):
        self.variables.pop("RAY_ADDRESS", None)
        usual = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
        hide = 'mount -t tmpfs none "$1" && exec "$2" -m tests.executors.nodes'
        self._keeper = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", hide, "sh", self._hidden, sys.executable],
            env=usual | self.variables | {"PYTHONPATH": path, "HOME": str(self.folder)},
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.variables["RAY_ADDRESS"] = self.add("head")
        self.add("second")

    def add(self, name, **variables):
        (self.folder / name).mkdir(exist_ok=True)
        return self._tell("add", name, {"TMPDIR": str(self.folder / name), "OPENAI_ORG_ID": name, **variables})

    def remove(self, name):
        self._tell("remove", name, {})

    def last_worked(self, name):
        return (self.folder / name).stat().st_mtime_ns

    def stop(self):
        keeper, self._keeper = self._keeper, None
        if keeper:
            keeper.communicate()

    def close(self):
        self.stop()
        self._folder.cleanup()

    def _tell(self, *order):
        print(json.dumps(order), file=self._keeper.stdin, flush=True)
        return json.loads(self._keeper.stdout.readline())


def lose(cluster, node):
    """All at once, as a machine goes. Left to Ray, workers outlive their node long enough to finish a short run."""
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    doomed = raylet.children(recursive=True)
    cluster.remove_node(node, allow_graceful=False)
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def keep():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from ray.cluster_utils import Cluster

    cluster, nodes, usual = Cluster(enable_token_auth=False), {}, dict(os.environ)
    try:
        for order, name, variables in map(json.loads, sys.stdin):
            if order == "add":
                os.environ.update(usual | variables)
                nodes[name] = cluster.add_node(
                    num_cpus=2, node_ip_address="127.0.0.1", include_dashboard=False, object_store_memory=80 * 2**20
                )
            else:
                lose(cluster, nodes.pop(name))
            print(json.dumps(cluster.address), file=answers, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    keep()
