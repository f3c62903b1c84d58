"""A user's file as text, whatever its encoding, gzipped or not."""

import gzip
import zlib
from pathlib import Path

from sdcli.data import limits
from sdcli.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_GZIP = b"\x1f\x8b"
_BLOCK = 1 << 24
SPLIT_ADVICE = "Split the data into smaller files."


def read_text(path: Path) -> str:
    try:
        size = path.stat().st_size
        limits.check_limit(path, "bytes", size, limits.TEXT_BYTES, SPLIT_ADVICE)
        with path.open("rb") as file:
            packed = file.read(2) == _GZIP
        content = _unpack(path, limits.unpacked_limit(size)) if packed else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is cut off or damaged. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    return decode(content, str(path))


def _unpack(path: Path, limit: int) -> bytes:
    # The size is counted first, so that a file past the limit costs no memory.
    with gzip.open(path) as file:
        while file.read(_BLOCK):
            limits.check_limit(path, "unpacked bytes", file.tell(), limit, SPLIT_ADVICE)
        file.seek(0)
        return file.read()


def decode(content: bytes, source: str) -> str:
    """The text, with every line ending in a bare line feed."""
    text = _utf8(content)
    if text is None:
        from charset_normalizer import from_bytes

        # SMILES and tables of numbers look like noise to it, so no amount of noise is too much.
        match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100).best()
        text = None if match is None else str(match)
    if text is None or "\0" in text:
        cause = "it holds NUL bytes" if b"\0" in content else "its encoding is unknown"
        raise InputError(f"{source}: this is not plain text ({cause}). Save it as text in UTF-8.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _utf8(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None
