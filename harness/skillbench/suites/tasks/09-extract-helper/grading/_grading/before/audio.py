import re
import unicodedata


def file_name(number, title):
    text = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    text = text.lower().replace("'", "")
    slug = re.sub(r"[^a-z0-9]+", "_", text).strip("_")
    slug = slug[:32]
    return f"{number:03d}_{slug or 'untitled'}.mp3"


def enclosure(number, title, size):
    return f'<enclosure url="/audio/{file_name(number, title)}" length="{size}" type="audio/mpeg"/>'
