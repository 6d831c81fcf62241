from wsgiref.simple_server import make_server

from .app import App
from .store import Store

if __name__ == "__main__":
    make_server("127.0.0.1", 8000, App(Store())).serve_forever()
