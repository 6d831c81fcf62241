import re
import unicodedata
from collections import Counter


def anchors(titles):
    """One anchor for each chapter. A repeated one is numbered."""
    seen = Counter()
    found = []
    for title in titles:
        text = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
        text = text.lower()
        slug = re.sub(r"[^a-z0-9]+", "-", text).strip("-")
        slug = slug or "chapter"
        seen[slug] += 1
        found.append(slug if seen[slug] == 1 else f"{slug}-{seen[slug]}")
    return found


def contents(chapters):
    """A Markdown list from (seconds, title) pairs."""
    names = anchors(title for _, title in chapters)
    return "\n".join(
        f"- {seconds // 60}:{seconds % 60:02d} [{title}](#{name})" for (seconds, title), name in zip(chapters, names)
    )
