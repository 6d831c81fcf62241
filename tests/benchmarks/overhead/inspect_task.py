"""W as an Inspect AI task. It is copied beside `workload.json` and run by Inspect's own Python."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import model_graded_qa, pattern
from inspect_ai.solver import generate, system_message

W = json.loads(Path(__file__).with_name("workload.json").read_text())
TEMPLATE = """Assess a submitted answer against a criterion.

[Task]: {question}
[Submission]: {answer}
[Criterion]: CLAIM

{instructions}
"""


def arm(*solvers):
    return Task(
        dataset=[Sample(input=prompt, target=W["matches"]) for prompt in W["prompts"]],
        solver=[*solvers, generate()],
        scorer=[
            *(pattern(f"({each})") for each in W["patterns"]),
            *(model_graded_qa(template=TEMPLATE.replace("CLAIM", claim)) for claim in W["claims"]),
        ],
    )


@task
def baseline():
    return arm()


@task
def with_skill():
    return arm(system_message(W["skill"]))
