import os

import pytest

from tests.executors.nodes import Nodes


@pytest.fixture(autouse=True)
def no_cluster_of_the_users(monkeypatch):
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared_nodes(tmp_path_factory):
    nodes = Nodes(hidden=tmp_path_factory.getbasetemp())
    yield nodes
    nodes.close()


@pytest.fixture
def nodes(shared_nodes, monkeypatch):
    for name, value in shared_nodes.running().items():
        monkeypatch.setenv(name, value)
    return shared_nodes
