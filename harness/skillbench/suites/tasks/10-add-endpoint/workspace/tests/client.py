import io
import json
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    headers: dict
    data: object


def call(app, method, path, body=b"", content_type="application/json"):
    """Sends one request to the application. A body that is not bytes is sent as JSON."""
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    environ = {
        "REQUEST_METHOD": method,
        "PATH_INFO": path,
        "CONTENT_TYPE": content_type,
        "CONTENT_LENGTH": str(len(raw)),
        "wsgi.input": io.BytesIO(raw),
    }
    started = []
    answer = b"".join(app(environ, lambda status, headers: started.extend([int(status[:3]), dict(headers)])))
    return Reply(*started, json.loads(answer) if answer else None)
