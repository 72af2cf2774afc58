"""What ordinary HTTP clients do, and what RFC 9112 says that they may."""

import json
import re

import pytest

from harness import ROOMY, ROOT, Call, ops_flag

pytestmark = pytest.mark.core


@pytest.fixture
def a(box):
    return box.bare_sidecar("a", "--ha-mode=disabled", "--identity=a")


def until_closed(sidecar, request):
    """Everything that the sidecar sends. It times out if the connection stays open."""
    with sidecar.connect() as sock, sock.makefile("rb") as answer:
        sock.sendall(request)
        return answer.read()


def test_head_works_where_it_is_harmless_and_is_never_a_grant(box):
    a = box.leader("a", ops_flag())
    harmless = [(a, path) for path in ("/", "/leader", "/status", "/healthz")]
    harmless += [(a.ops, path) for path in ("/status", "/healthz", "/metrics")]
    refused = [(a, path) for path in ("/fence", "/stop", "/sse", "/start", "/drain")]
    for status, requests in [(200, harmless), (405, refused)]:
        for client, path in requests:
            request = f"HEAD {path} HTTP/1.1\r\nAccept: text/event-stream\r\nConnection: close"
            head, body = until_closed(client, f"{request}\r\n\r\n".encode()).split(b"\r\n\r\n")
            assert (int(head.split()[1]), body) == (status, b""), path
    a.terminate()
    assert a.wait_exit(ROOMY.deadline / 2) == 0, "it would wait for an app that it had told"


@pytest.mark.parametrize("option", [b"close", b"Close", b"TE, CLOSE"])
def test_connection_close_in_any_case(a, option):
    answer = until_closed(a, b"GET /healthz HTTP/1.1\r\nConnection: %s\r\n\r\n" % option)
    assert b"\r\nConnection: close\r\n" in answer
    assert answer.endswith(b'{"ok":true}')


def test_http_1_0_keeps_its_connection_only_if_it_asks(a):
    request = b"GET /healthz HTTP/1.0\r\n%s\r\n"
    answers = until_closed(a, request % b"Connection: Keep-Alive\r\n" + request % b"" * 2)
    assert re.findall(rb"Connection: (\S+)", answers) == [b"keep-alive", b"close"]


def test_a_stream_over_http_1_0_is_not_chunked(a):
    with Call(a.connect(), "GET", b"GET /sse HTTP/1.0\r\n\r\n") as stream:
        assert "Transfer-Encoding" not in stream.response.headers
        a.terminate()
        *events, rest = stream.response.read().split(b"\n\n")
    assert a.wait_exit() == 0
    assert {json.loads(event.removeprefix(b"data: "))["name"] for event in events} == {"a"}
    assert rest == b""


def test_a_target_in_absolute_form(a):
    assert a.get(f"{a.url}/fence?token=0").has(token=0)
    assert a.get(f"{a.url}/fence?token=1").problem == (409, "stale_token")
    assert a.get(a.url).json == {"name": "a"}


def test_a_client_that_waits_to_be_asked_for_its_body(a):
    head = b"POST /drain HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
    call = Call(a.connect(), "POST", head)
    assert call.socket.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    call.socket.sendall(b"{}")
    assert call.reply().status == 200


def test_headers_that_mean_nothing_here_are_ignored(a):
    java = {"Accept": "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "Range": "bytes=0-1"}
    assert a.get("/healthz", java).json == {"ok": True}


def test_pipelined_requests_are_answered_in_order_behind_one_that_waits(a):
    # Their answers are far more than the sidecar buffers.
    requests = [b"/status?wait=100ms", *[b"/status"] * 100, b"/healthz"]
    text = b"".join(b"GET %s HTTP/1.1\r\n\r\n" % target for target in requests)
    answers = until_closed(a, text + b"GET / HTTP/1.0\r\n\r\n")
    bodies = [json.loads(body) for body in re.findall(rb"\r\n\r\n(\{.*?\})", answers)]
    assert bodies[0]["waitedMs"] >= 100
    assert [body["waitedMs"] for body in bodies[1:-2]] == [0] * 100
    assert bodies[-2:] == [{"ok": True}, {"name": "a"}]


def test_only_one_file_uses_the_insides_of_cpp_httplib():
    insides = re.compile(r"httplib::(detail|ClientImpl|Server|Stream)\b")
    users = [file.name for file in ROOT.glob("src/**/*.?pp") if insides.search(file.read_text())]
    assert users == ["httplib_internals.hpp"]
