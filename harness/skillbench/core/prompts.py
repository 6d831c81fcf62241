"""How a task reads as a message. The answering model and the judge are shown the same one."""

from skillbench.core.suite import Fixture, Task


def message_of(task: Task) -> str:
    parts = [f'<file name="{each.name}">\n{each.content}\n</file>' for each in task.fixtures if each.kind == "text"]
    if images := images_of(task):
        parts.append("Attached images: " + ", ".join(image.name for image in images))
    if task.context:
        parts.append(f"<context>\n{task.context}\n</context>")
    return "\n\n".join([*parts, task.prompt])


def images_of(task: Task) -> tuple[Fixture, ...]:
    return tuple(each for each in task.fixtures if each.kind == "image")
