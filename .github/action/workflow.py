"""How a step talks with the GitHub runner."""

import json
import os
import uuid
from pathlib import Path
from typing import Any, NoReturn


def given(name: str) -> str:
    return os.environ.get(name, "").strip()


def event() -> dict[str, Any]:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))


def set_output(name: str, value: object) -> None:
    end = uuid.uuid4().hex
    append("GITHUB_OUTPUT", f"{name}<<{end}\n{value}\n{end}\n")


def append(file_variable: str, text: str) -> None:
    with Path(os.environ[file_variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def annotate(level: str, message: str) -> None:
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=skillbench::{escaped}", flush=True)


def refuse(message: str) -> NoReturn:
    annotate("error", message)
    raise SystemExit(2)
