"""What is refused by the look of a URL alone: traps, and files that are not pages."""

import re

MAX_REPEATS = 3

_LONGEST_RUN = 32
_ASSET_EXTENSIONS = frozenset(
    {
        *("apng", "avif", "bmp", "gif", "heic", "ico", "jpeg", "jpg", "jxl", "png", "psd"),
        *("svg", "svgz", "tif", "tiff", "webp"),
        *("css", "js", "mjs", "wasm", "eot", "otf", "ttf", "woff", "woff2"),
        *("aac", "aiff", "flac", "m4a", "mid", "mp3", "oga", "ogg", "opus", "wav", "wma"),
        *("3gp", "avi", "flv", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "ogv", "swf", "webm"),
        *("wmv", "7z", "bz2", "gz", "rar", "tar", "tgz", "xz", "zip", "zst"),
        *("apk", "deb", "dmg", "exe", "iso", "jar", "msi", "rpm", "whl"),
    }
)
# Many things are named like a script, such as Node.js. Real scripts have their usual places.
_SCRIPT = re.compile(
    r"^/[a-z\d_-]+\.js$"
    r"|/(?:js|javascripts?|scripts?|_?static|assets|dist|build|lib|src|vendor|node_modules|files)/"
    r"|[.-](?:min|bundle|[\da-f]{6,}|\d+)\.js$|/(?:app|main|index|script|bundle)\.js$"
)
_WIKI_FILE_PAGE = re.compile(r"/wiki/\w+:[^/]+$")


def asset_extension(path: str) -> str | None:
    """Return the extension of an image, style, script, font, medium or archive."""
    extension = path.rpartition(".")[2].lower()
    if extension not in _ASSET_EXTENSIONS or _WIKI_FILE_PAGE.search(path):
        return None
    return None if path.endswith(".js") and not _SCRIPT.search(path) else extension


def repeated_run(path: str) -> str | None:
    """Return the segment, or run of segments, that stands more than MAX_REPEATS times in a row."""
    if path.count("/") <= MAX_REPEATS:
        return None
    segments = path[1:].removesuffix("/").split("/")
    if len(segments) - len(set(segments)) < MAX_REPEATS:
        return None
    for length in range(1, min(len(segments) // (MAX_REPEATS + 1), _LONGEST_RUN) + 1):
        streak = 0
        for index in range(length, len(segments)):
            streak = streak + 1 if segments[index] == segments[index - length] else 0
            if streak == length * MAX_REPEATS:
                return "/" + "/".join(segments[index + 1 - length : index + 1])
    return None
