"""Calls skillbench and writes the job summary. The exit code is an output, so that the later steps still run."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from workflow import annotate, append, given, set_output

from skillbench.core.errors import ExitCode, SkillbenchError
from skillbench.load.config import load_settings
from skillbench.providers.catalog import SERVICES, split_name
from skillbench.render.safe import terminal_text, without_controls

RESULTS = {ExitCode.PASSED: "passed", ExitCode.BLOCKED: "blocked", ExitCode.BAD_INPUT: "refused"}
HEADLINES = {
    "passed": "The gate passed.",
    "unchanged": "No skill has changed, so nothing was run and nothing is blocked.",
    "blocked": "The gate says no.",
    "refused": "The gate failed on bad input or configuration.",
    "incomplete": "The gate did not finish. Re-run the job: it makes only the calls that are missing.",
}
LONGEST_QUOTE = 20_000


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    details: str = ""
    report_dir: Path | None = None
    is_unchanged: bool = False

    @property
    def result(self) -> str:
        return "unchanged" if self.is_unchanged else RESULTS.get(self.exit_code, "incomplete")


def main() -> None:
    try:
        outcome = {"run": run, "verify": verify}[sys.argv[1]]()
    except SkillbenchError as error:
        print(terminal_text(f"Error: {error}"))
        outcome = Outcome(int(error.exit_code), quoted(str(error)))
    headline = HEADLINES[outcome.result]
    annotate("error" if outcome.exit_code else "notice", headline)
    label = "" if outcome.report_dir else "skillbench: "  # a report has its own title
    summary = f"**{label}{headline}**\n\n{outcome.details}\n"
    append("GITHUB_STEP_SUMMARY", summary)
    summary_file = scratch_folder() / "summary.md"
    summary_file.write_text(summary, encoding="utf-8")
    set_output("summary-file", summary_file)
    set_output("report-dir", outcome.report_dir or "")
    set_output("result", outcome.result)
    set_output("exit-code", outcome.exit_code)


def run() -> Outcome:
    reports = scratch_folder()
    refs = {"--changed-since": given("CHANGED_SINCE"), "--against": given("AGAINST")}
    flags = [*(f"{flag}={ref}" for flag, ref in refs.items() if ref), *own_flags(), f"--reports-dir={reports}"]
    set_output("started", "true")
    done = skillbench("run", "--json", *flags)
    try:
        document = json.loads(done.stdout)
    except ValueError:
        raise SkillbenchError(f"skillbench ended with code {done.returncode} and no result. See the log.") from None
    if document.get("dry_run"):
        raise SkillbenchError("--dry-run reaches no verdict, so it cannot pass the gate.")
    if document["run_id"] is None:
        if done.returncode:
            return Outcome(done.returncode, quoted("\n".join(document["errors"])))
        require_key()
        return Outcome(done.returncode, is_unchanged=True)

    lines = [
        f"{each['skill_name']}: {each['verdict']}. {each['reason']} {each['advice']}" for each in document["skills"]
    ]
    print(terminal_text("\n".join(lines)))
    folder = reports / document["run_id"]
    try:
        details = (folder / "report.md").read_text(encoding="utf-8")
    except OSError:  # a full disk loses the report, but not the verdict
        details = quoted("\n".join([*lines, *document["errors"]]))
    return Outcome(done.returncode, details, folder)


def verify() -> Outcome:
    done = skillbench("verify", stderr=subprocess.STDOUT)
    print(done.stdout, end="")
    scope = "Only the committed verdicts were checked, and no model was called. This finds stale ones, not forged ones."
    return Outcome(done.returncode, f"{scope}\n\n{quoted(done.stdout)}")


def skillbench(*arguments: str, stderr: int | None = None) -> subprocess.CompletedProcess[str]:
    paths = [line.strip() for line in given("INPUT_PATHS").splitlines() if line.strip()]
    # -P keeps a folder named skillbench in the checked-out repository from being imported.
    command = [sys.executable, "-P", "-X", "utf8", "-m", "skillbench", *arguments, "--", *paths]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, encoding="utf-8", errors="replace")


def own_flags() -> list[str]:
    try:
        return shlex.split(given("INPUT_ARGS"))
    except ValueError as error:
        raise SkillbenchError(f"Cannot read the input `args`: {error}.") from error


def require_key() -> None:
    """skillbench needs no key to run nothing, but a job that has lost its secret must not look healthy."""
    model = load_settings({}, Path.cwd()).model
    services = [SERVICES[split_name(model)[0]]] if model else SERVICES.values()
    variables = [service.key_variable for service in services if service.key_variable]
    if variables and not any(map(given, variables)):
        inputs = " or ".join(name.lower().replace("_", "-") for name in variables)
        raise SkillbenchError(f"No API key is set. Pass a secret as {inputs}, or a keyless model as `model`.")


def quoted(text: str) -> str:
    """As a code block, in which Markdown, HTML and mentions do nothing."""
    text = without_controls(text).strip()
    if len(text) > LONGEST_QUOTE:
        text = f"{text[:LONGEST_QUOTE]}\n... The rest is in the log."
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def scratch_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="skillbench-", dir=os.environ["RUNNER_TEMP"]))


if __name__ == "__main__":
    main()
