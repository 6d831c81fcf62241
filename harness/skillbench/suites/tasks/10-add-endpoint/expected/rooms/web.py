import json
from http import HTTPStatus


class ApiError(Exception):
    def __init__(self, status, code, **details):
        super().__init__(code)
        self.response = Response(status, {"error": code, **details})


class Request:
    def __init__(self, environ):
        self.method = environ["REQUEST_METHOD"]
        self.path = environ["PATH_INFO"]
        self.content_type = environ.get("CONTENT_TYPE", "")
        self.body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))

    def json(self):
        if self.content_type.partition(";")[0].strip().lower() != "application/json":
            raise ApiError(415, "unsupported_media_type")
        try:
            data = json.loads(self.body.decode())
        except ValueError:
            raise ApiError(400, "bad_json") from None
        if not isinstance(data, dict):
            raise ApiError(400, "bad_json")
        return data


class Response:
    def __init__(self, status, data=None, headers=None):
        self.status = status
        self.data = data
        self.headers = headers or {}

    def send(self, start_response):
        body = b"" if self.data is None else json.dumps(self.data).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body)), **self.headers}
        start_response(f"{self.status} {HTTPStatus(self.status).phrase}", list(headers.items()))
        return [body]
