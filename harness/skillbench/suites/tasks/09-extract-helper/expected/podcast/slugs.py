import re
import unicodedata


def slugify(title, separator="-", apostrophe=""):
    """The title's words in lower-case ASCII. Each apostrophe is first replaced by `apostrophe`."""
    text = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    text = text.lower().replace("'", apostrophe)
    return re.sub(r"[^a-z0-9]+", separator, text).strip(separator)
