"""Measures skillbench, promptfoo and Inspect AI on one workload, and exits with 1 if a target is missed.

Run: python -m tests.benchmarks.overhead --promptfoo PATH --inspect PATH
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import psutil

from tests.benchmarks.overhead.measuring import SHAPES, Figures, measure_growth, measure_tenfold, measure_w
from tests.benchmarks.overhead.table import markdown, rows_of
from tests.benchmarks.overhead.tools import Inspect, Promptfoo, Skillbench, Tool
from tests.benchmarks.overhead.workload import MODELS

_ISOLATED = "OVERHEAD_IS_ISOLATED"
_PROTOCOLS = {"openai": "Chat Completions", "anthropic": "Anthropic's Messages API"}


def main() -> int:
    options = _options()
    if _ISOLATED not in os.environ:
        _start_again_in_isolation()
    peers = [] if options.only_ours else [_peer(Promptfoo, "promptfoo", options), _peer(Inspect, "inspect", options)]
    protocols = sorted(MODELS, key=lambda protocol: protocol != options.protocol)
    everyone = [Figures(tool) for tool in (*(Skillbench(protocol=each) for each in protocols), *peers)]
    headings = [_heading(each.tool) for each in everyone]

    measure_w(everyone, options.rounds)
    first_shape, *other_shapes = SHAPES
    if options.up_to >= 10:
        for figures in everyone[: len(protocols)] if options.no_peers_at_scale else everyone:
            measure_tenfold(figures, first_shape)
        for shape in other_shapes:
            measure_tenfold(everyone[0], shape)
    if options.up_to >= 100:
        for shape in SHAPES:
            measure_growth(everyone[0], shape)

    rows = rows_of(everyone)
    print(*markdown(headings, rows), "", _conditions(options), sep="\n")
    return any(row.is_met is False for row in rows)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.benchmarks.overhead", description=__doc__.splitlines()[0])
    parser.add_argument("--promptfoo", default="promptfoo", metavar="PATH", help="by default, found on PATH")
    parser.add_argument("--inspect", default="inspect", metavar="PATH", help="by default, found on PATH")
    parser.add_argument("--protocol", choices=MODELS, default="openai", help="which one the peers speak")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, metavar="N", help="of W; default 3")
    parser.add_argument("--up-to", type=int, choices=(1, 10, 100), default=100, help="the largest multiple of W")
    parser.add_argument("--only-ours", action="store_true", help="run no peer")
    parser.add_argument("--no-peers-at-scale", action="store_true", help="skip the peers' 10 x W")
    return parser.parse_args()


def _start_again_in_isolation() -> NoReturn:
    """With only loopback, since promptfoo calls home, and with no real key or proxy in the environment."""
    search = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    unshare = shutil.which("unshare", path=search)
    if not unshare or not shutil.which("ip", path=search):
        sys.exit("This needs Linux, with unshare (util-linux) and ip (iproute2).")
    kept = {name: os.environ[name] for name in ("TMPDIR", "PYTHONPATH") if name in os.environ}
    inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-m", __package__, *sys.argv[1:]]
    os.execve(unshare, [unshare, "--net", "--map-root-user", *inside], {**kept, "PATH": search, _ISOLATED: "1"})


def _peer(kind: type[Tool], option: str, options: argparse.Namespace) -> Tool:
    program = shutil.which(getattr(options, option))
    if program is None:
        sys.exit(f"Cannot find {getattr(options, option)}. Give --{option} PATH, or --only-ours.")
    return kind(str(Path(program).absolute()), options.protocol)


def _heading(tool: Tool) -> str:
    if isinstance(tool, Skillbench):
        return f"{tool.name}, `{tool.protocol}` {version(tool.protocol)}"
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "PROMPTFOO_DISABLE_UPDATE": "1"}
        said = subprocess.run([tool.program, "--version"], env=environment, capture_output=True, text=True)
    if said.returncode:
        sys.exit(f"{said.stdout}{said.stderr}{tool.program} does not start.")
    return f"{tool.name} {said.stdout.split()[-1]}"


def _conditions(options: argparse.Namespace) -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()}"
    said = (
        f"On {machine} with {psutil.virtual_memory().total / 2**30:.0f} GiB, Linux, Python {platform.python_version()}"
    )
    if not options.only_ours:
        node = subprocess.run(["node", "--version"], capture_output=True, text=True, check=True).stdout.strip()
        said += f" and Node {node.removeprefix('v')}.\nThe peers spoke {_PROTOCOLS[options.protocol]}"
    return f"{said}. No model was real. Figures for W are medians of {options.rounds}; the larger runs were made once."


if __name__ == "__main__":
    sys.exit(main())
