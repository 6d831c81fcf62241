"""The front matter of an installed SKILL.md, read as leniently as agents read it."""

import re

import yaml

_FRONT_MATTER = re.compile(r"\A\W*?---\s*\n(.*?)\n---", re.S)


def body_of(skill_text: str) -> str:
    return _FRONT_MATTER.sub("", skill_text)


def field_of(skill_text: str, name: str) -> str:
    front = found[1] if (found := _FRONT_MATTER.match(skill_text)) else ""
    try:
        value = yaml.load(front, yaml.BaseLoader)[name]
    except (yaml.YAMLError, TypeError, KeyError, ValueError, RecursionError):
        value = None
    if isinstance(value, str):
        return value.strip()
    found = re.search(rf"^{name}:(.*(?:\n[ \t].*)*)", front, re.M)  # strict YAML rejects a colon in it
    return found[1].strip() if found else ""
