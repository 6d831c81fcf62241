import re
import unicodedata
from html import escape


def page_path(number, title):
    text = title.replace("&", " and ")
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    text = text.lower().replace("'", "")
    slug = re.sub(r"[^a-z0-9]+", "-", text).strip("-")
    slug = slug[:60].rstrip("-")
    return f"/episodes/{number}/{slug or 'episode'}"


def link(number, title):
    return f'<a href="{page_path(number, title)}">{escape(title)}</a>'
