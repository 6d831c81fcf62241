from .slugs import slugify


def file_name(number, title):
    slug = slugify(title, separator="_")[:32]
    return f"{number:03d}_{slug or 'untitled'}.mp3"


def enclosure(number, title, size):
    return f'<enclosure url="/audio/{file_name(number, title)}" length="{size}" type="audio/mpeg"/>'
