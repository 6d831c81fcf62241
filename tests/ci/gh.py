"""Stands in for `gh api`, with one pull request kept in a file. Its pages hold two comments."""

import argparse
import json
import os
import sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["api"])
parser.add_argument("endpoint")
parser.add_argument("--method", default="GET")
parser.add_argument("--input", choices=["-"])
parser.add_argument("--paginate", action="store_true")
parser.add_argument("--slurp", action="store_true")
call = parser.parse_args()

file = Path(os.environ["STAND_IN_STATE"])
state = json.loads(file.read_text())
comments = state["comments"]
if call.method in state["refuses"] or not os.environ.get("GH_TOKEN"):
    sys.exit("gh: Resource not accessible by integration (HTTP 403)")
body = json.load(sys.stdin)["body"] if call.input else ""
if len(body) > 65_536:
    sys.exit("gh: Validation Failed (HTTP 422)")

match call.method, call.endpoint.partition("?")[0].removeprefix("repos/acme/skills/").split("/"):
    case "GET", ["pulls", "7"]:
        reply = {"head": {"sha": state["head"]}}
    case "GET", ["issues", "7", "comments"]:
        pages = [comments[start : start + 2] for start in range(0, len(comments), 2)] or [[]]
        reply = pages if call.paginate and call.slurp else pages[0]
    case "POST", ["issues", "7", "comments"]:
        reply = {"id": len(comments) + 1, "user": {"login": "github-actions[bot]"}, "body": body}
        comments.append(reply)
    case "PATCH", ["issues", "comments", number]:
        [reply] = [comment for comment in comments if comment["id"] == int(number)]
        reply["body"] = body
    case _:
        sys.exit("gh: Not Found (HTTP 404)")
file.write_text(json.dumps(state))
print(json.dumps(reply))
