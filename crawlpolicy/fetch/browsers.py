"""What a current browser sends. A cache keys on some of it, to the letter."""

from crawlpolicy.urls import host_of

PLAIN_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
ACCEPT = (
    "text/html,application/xhtml+xml,application/xml;q=0.9,image/jxl,image/avif,image/webp,"
    "image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
)
ACCEPT_LANGUAGE = "en-US,en;q=0.9"

_CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0"
USER_AGENTS = {
    "desktop": f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {_CHROME} Safari/537.36",
    "mobile": f"Mozilla/5.0 (Linux; Android 10; K) {_CHROME} Mobile Safari/537.36",
}


def accept_encoding(url: str) -> str:
    """Browsers offer br and zstd only where nothing on the way can tamper with them."""
    host = host_of(url)
    is_local = host in ("localhost", "[::1]") or host.endswith(".localhost")
    is_local |= host.startswith("127.") and host[-1].isdigit()
    return "gzip, deflate, br, zstd" if is_local or url.startswith("https:") else "gzip, deflate"
