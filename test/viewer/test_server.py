"""Whom the viewer's server answers. Every request goes to a server of the test's own, on loopback."""

import socket
from http.client import HTTPConnection

import pytest
import viser

from rog_models.errors import InputError
from rog_tools.viewer.server import PrivateServer

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "A" * 22 + "==",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Protocol": f"viser-v{viser.__version__}",
}


def answers(server, host, origin=None):
    """The statuses of a request for the page and of one for the socket."""
    statuses = []
    for kind in {}, UPGRADE:
        connection = HTTPConnection("127.0.0.1", server.get_port())
        connection.request("GET", "/", headers=kind | {"Host": host} | ({"Origin": origin} if origin else {}))
        statuses.append(connection.getresponse().status)
        connection.close()
    return statuses


@pytest.fixture(scope="module")
def server():
    yield (server := PrivateServer("127.0.0.1", 0))
    server.stop()


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost:9000", "LocalHost", "[::1]:2222"])
def test_its_own_page_is_answered_on_any_forwarded_port(server, host):
    assert answers(server, host) == answers(server, host, f"http://{host}") == [200, 101]


@pytest.mark.parametrize(
    "origin", ["https://other.example", "null", "http://localhost:3000", "http://localhost:8080.other.example"]
)
def test_another_page_is_refused(server, origin):
    assert answers(server, "localhost:8080", origin) == [403, 403]


@pytest.mark.parametrize("host", ["other.example:8080", "127.0.0.1.other.example", "192.0.2.1:8080", "[", ""])
def test_another_name_for_this_machine_is_refused(server, host):
    assert answers(server, host) == answers(server, host, f"http://{host}") == [403, 403]


def test_a_server_opened_on_purpose_answers_to_addresses_and_to_the_machines_name():
    server = PrivateServer("0.0.0.0", 0)
    try:
        for host in "192.0.2.1:8080", socket.gethostname(), "localhost":
            assert answers(server, host, f"http://{host}") == [200, 101]
        assert answers(server, "other.example", "http://other.example") == [403, 403]
        assert answers(server, "192.0.2.1", "http://other.example") == [403, 403]
    finally:
        server.stop()


@pytest.mark.parametrize(("host", "port", "cause"), [("192.0.2.1", 0, "Cannot listen"), ("127.0.0.1", -1, "port")])
def test_an_address_that_cannot_be_had_is_refused(host, port, cause):
    with pytest.raises(InputError, match=cause):
        PrivateServer(host, port)
