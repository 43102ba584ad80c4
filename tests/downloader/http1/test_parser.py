"""Requests as bytes, and responses as real servers send them."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.downloader.http1.errors import Http1Error
from crawlpolicy.downloader.http1.parser import MAX_HEAD_BYTES, ResponseParser, encode_request

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
SIZED = b"Content-Length: 2\r\n\r\nhi"

# What is sent before the server hangs up; then the status, the body, and whether it could go on.
READABLE = {
    "plain": (OK + SIZED, 200, b"hi", True),
    "empty": (OK + b"Content-Length: 0\r\n\r\n", 200, b"", True),
    "no phrase, bare LF": (b"HTTP/1.1 404\nContent-Length: 2\n\nhi", 404, b"hi", True),
    "a blank line first": (b"\r\n" + OK + SIZED, 200, b"hi", True),
    "an odd status": (b"HTTP/1.1 999 D\xe9ni\r\n" + SIZED, 999, b"hi", True),
    "a line that is no header": (OK + b"oops\r\n: x\r\n" + SIZED, 200, b"hi", True),
    "a space before the colon": (OK + b"content-length :2\r\n\r\nhi", 200, b"hi", True),
    "the length twice": (OK + b"Content-Length: 2, 2\r\n" + SIZED, 200, b"hi", True),
    "a length that is none": (OK + b"Content-Length: -1\r\n\r\nhi", 200, b"hi", False),
    "no length": (OK + b"\r\nhi", 200, b"hi", False),
    "early hints": (b"HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + SIZED, 200, b"hi", True),
    "304 with a length": (b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", 304, b"", True),
    "close": (OK + b"Connection: Upgrade, Close\r\n" + SIZED, 200, b"hi", False),
    "1.0": (b"HTTP/1.0 200 OK\r\n" + SIZED, 200, b"hi", False),
    "1.0, kept": (b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" + SIZED, 200, b"hi", True),
    "chunks": (CHUNKED + b"1;x=y\r\nh\r\n1 \r\ni\r\n0\r\nSum: 1\r\n\r\n", 200, b"hi", True),
    "sloppy chunks": (CHUNKED + b"2; a=b\nhi\n0\nContent-Length: 2\n\n", 200, b"hi", True),
    "IIS": (b"HTTP/1.1 401.1 Unauthorized\r\n" + SIZED, 401, b"hi", True),
    "a BOM, lower case": (b"\xef\xbb\xbfhttp/2.0 200\r\n" + SIZED, 200, b"hi", True),
    "more after the chunks": (CHUNKED + b"2\r\nhi\r\n0\r\n\r\n!", 200, b"hi", False),
    "chunks beat the length": (
        OK + b"Content-Length: 1\r\ntransfer-encoding: Chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
        *(200, b"hi", True),
    ),
    "more than the length": (OK + SIZED + b" there", 200, b"hi", False),
    "a second response": (OK + SIZED + OK + SIZED, 200, b"hi", False),
    "204 with a body": (b"HTTP/1.1 204 None\r\n" + SIZED, 204, b"", False),
}


def read(*pieces, is_clean=True):
    parser = ResponseParser()
    for piece in pieces:
        parser.feed(piece)
    keeps_alive = parser.is_complete and parser.keeps_alive
    parser.close(is_clean=is_clean)
    return parser.status, b"".join(parser.pieces), keeps_alive


@pytest.mark.parametrize("case", READABLE)
def test_sloppy_responses_are_read_as_a_browser_reads_them(case):
    sent, *expected = READABLE[case]
    assert list(read(sent)) == expected
    assert list(read(*(bytes([byte]) for byte in sent))) == expected


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        (b"", "without an answer"),
        (b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
        (b"HTTP/1.1 OK\r\n\r\n", "not HTTP"),
        (b"HTTP/1.1 101 Switching\r\n\r\n", "not HTTP"),
        (OK, "before its end"),
        (OK + SIZED[:-1], "before its end"),
        (CHUNKED + b"2\r\nhi\r\n", "before its end"),
        (CHUNKED + b"1\r\nhi\r\n0\r\n\r\n", "chunks are broken"),
        pytest.param(OK + b"A: b\r\n" * 90_000 + SIZED, "bytes of headers", id="long"),
        (CHUNKED + b"zz\r\n", "chunks are broken"),
        (OK + b"Content-Length: 3\r\n" + SIZED, "several values"),
    ],
)
def test_a_broken_response_is_never_taken_for_a_whole_one(sent, fault):
    with pytest.raises(Http1Error, match=fault):
        read(sent)


def test_a_body_without_a_length_is_not_whole_after_a_reset():
    with pytest.raises(Http1Error, match="before its end"):
        read(OK + b"\r\nhi", is_clean=False)


@pytest.mark.parametrize(
    ("start", "more"),
    [(OK, b"A: b\r\n"), (b"", b"HTTP/1.1 100 Go\r\n\r\n"), (CHUNKED + b"0\r\nA: ", b"b")],
)
def test_headers_cannot_go_on_for_ever(start, more):
    with pytest.raises(Http1Error, match="bytes of headers"):
        read(start, *[more * 1000] * (MAX_HEAD_BYTES // len(more) // 1000 + 1))


def test_fields_keep_their_bytes_and_their_order():
    parser = ResponseParser(has_body=False)
    parser.feed(OK + b"set-cookie: a=\xe9\r\nLink: x,\r\n\ty\0z\r\nSet-Cookie:b \r\n" + SIZED[:-2])
    assert parser.is_complete
    assert parser.fields == {
        b"Set-Cookie": [b"a=\xe9", b"b"],
        b"Link": [b"x, y z"],
        b"Content-Length": [b"2"],
    }


@st.composite
def damaged_responses(draw):
    sent = draw(st.sampled_from([case[0] for case in READABLE.values()]))
    at = draw(st.integers(0, len(sent)))
    sent = sent[:at] + draw(st.binary(max_size=3)) + sent[at + draw(st.integers(0, 3)) :]
    cuts = sorted(draw(st.sets(st.integers(1, max(len(sent), 1)), max_size=4)))
    return [sent[start:end] for start, end in pairwise([0, *cuts, len(sent)])]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(damaged_responses())
def test_how_the_bytes_are_cut_makes_no_difference(pieces):
    def outcome(*pieces):
        try:
            return read(*pieces)[:2]
        except Http1Error:
            return None

    assert outcome(*pieces) == outcome(b"".join(pieces))


def test_no_value_can_add_a_line_to_a_request():
    sent = encode_request(b"POST", b"/a?", [(b"Host", b"h"), (b"Cookie", b"a\r\nX: 1")])
    assert sent == b"POST /a? HTTP/1.1\r\nHost: h\r\nCookie: a  X: 1\r\nContent-Length: 0\r\n\r\n"
    with pytest.raises(ValueError, match="header name"):
        encode_request(b"GET", b"/", [(b"A\r\nB", b"c")])
    with pytest.raises(ValueError, match="space"):
        encode_request(b"GET", b"/ HTTP/1.1\r\nX: 1", [])
