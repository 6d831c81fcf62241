from collections import Counter

from .slugs import slugify


def anchors(titles):
    """One anchor for each chapter. A repeated one is numbered."""
    seen = Counter()
    found = []
    for title in titles:
        slug = slugify(title, apostrophe=" ") or "chapter"
        seen[slug] += 1
        found.append(slug if seen[slug] == 1 else f"{slug}-{seen[slug]}")
    return found


def contents(chapters):
    """A Markdown list from (seconds, title) pairs."""
    names = anchors(title for _, title in chapters)
    return "\n".join(
        f"- {seconds // 60}:{seconds % 60:02d} [{title}](#{name})" for (seconds, title), name in zip(chapters, names)
    )
