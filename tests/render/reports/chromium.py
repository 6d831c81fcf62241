"""Finding and starting Chromium, for the tests and the benchmark."""

import os
import shutil

# Read on import, because each test starts with these variables cleared.
CHROMIUM = os.environ.get("SKILLBENCH_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
IS_CI = bool(os.environ.get("CI"))

_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
)


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[*_OFFLINE, "--disable-gpu"])
