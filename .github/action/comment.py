"""Keeps one comment on the pull request up to date. A failure here is only a warning."""

import json
import subprocess
from pathlib import Path
from typing import Any

from workflow import annotate, event, given

LONGEST_COMMENT = 65_536


def main() -> None:
    pull, repository = event()["pull_request"], f"repos/{given('GITHUB_REPOSITORY')}"
    if api(f"{repository}/pulls/{pull['number']}")["head"]["sha"] != pull["head"]["sha"]:
        print("The pull request has a newer commit, so its comment is left alone.")
        return
    marker = f"<!-- skillbench: {given('INPUT_NAME')} -->"
    comments = f"{repository}/issues/{pull['number']}/comments"
    pages = api(f"{comments}?per_page=100", "--paginate", "--slurp")
    ours = next((comment for page in pages for comment in page if is_ours(comment, marker)), None)
    body = {"body": text_of(marker, pull["head"]["sha"])}
    if ours:
        api(f"{repository}/issues/comments/{ours['id']}", "--method", "PATCH", "--input", "-", body=body)
    elif given("RESULT") != "unchanged":
        api(comments, "--method", "POST", "--input", "-", body=body)


def is_ours(comment: dict[str, Any], marker: str) -> bool:
    author = (comment["user"] or {}).get("login", "")
    return author.lower() == given("INPUT_COMMENT_AUTHOR").lower() and (comment.get("body") or "").startswith(marker)


def text_of(marker: str, commit: str) -> str:
    summary = Path(given("SUMMARY_FILE")).read_text(encoding="utf-8")
    job = f"{given('GITHUB_SERVER_URL')}/{given('GITHUB_REPOSITORY')}/actions/runs/{given('GITHUB_RUN_ID')}"
    footer = f"Commit {commit} · [Job]({job})"
    if report := given("REPORT_URL"):
        footer += f" · [Full report]({report})"
    if len(f"{marker}\n{summary}\n{footer}\n") > LONGEST_COMMENT:
        summary = summary.partition("\n")[0] + "\n\nThe rest is too long for a comment. It is in the job's summary.\n"
    return f"{marker}\n{summary}\n{footer}\n"


def api(*arguments: str, body: dict[str, str] | None = None) -> Any:
    feed = json.dumps(body) if body else ""
    command = ["gh", "api", *arguments]
    done = subprocess.run(command, input=feed, capture_output=True, encoding="utf-8", check=True, timeout=120)
    return json.loads(done.stdout)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        cause = error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else error
        annotate("warning", f"The comment was not written. It needs `gh` and `pull-requests: write`. {cause}")
