from html import escape

from .slugs import slugify


def page_path(number, title):
    slug = slugify(title.replace("&", " and "))[:60].rstrip("-")
    return f"/episodes/{number}/{slug or 'episode'}"


def link(number, title):
    return f'<a href="{page_path(number, title)}">{escape(title)}</a>'
