"""The text of a file, whatever its compression and encoding, in pieces of whole lines."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from rarekin.io._source import DataFile

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
MAX_ROW_BYTES = 2**23
_BYTES_PER_VALUE = 8
_LINE_COST = 100
# Real tables pack to about a fifth. A file that expands far more is measured before it is held.
_USUAL_EXPANSION = 32


class TextFile:
    """A file, or the one table in a `.zip`, as UTF-8."""

    def __init__(self, file: DataFile) -> None:
        self.file = file
        self._packing = file.path.suffix.lower()
        self.name = file.path.stem if self._packing in CODECS else file.path.name
        """The name of the table, whose extension gives its format."""
        if self._packing == ".zip":
            self.name = self._only_member()

    def pieces(self, size: int, *, skip: int = 0, values_per_line: int = 0) -> Iterator[bytes]:
        """The text after `skip` bytes, about `size` bytes at a time. Each piece ends a line.

        A caller that keeps what it reads gives `values_per_line`, so that the limit can be checked.
        """
        rest, total, measured = b"", 0, False
        with self._open() as (stream, packed):
            if (start := stream.read(3)) != b"\xef\xbb\xbf":
                rest = start[skip:]
                skip = max(0, skip - len(start))
            stream.read(skip)
            while data := stream.read(size):
                total += len(data)
                if not measured and total > MAX_ROW_BYTES + _USUAL_EXPANSION * packed.tell():
                    self._check_expansion(values_per_line)
                    measured = True
                # A last CR may be half of a CRLF.
                if end := data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1:
                    yield b"".join((rest, memoryview(data)[:end]))
                    rest = b""
                rest += data[end:]
                if len(rest) > MAX_ROW_BYTES:
                    raise self.file.error(f"a line passes the limit of {MAX_ROW_BYTES >> 20} MiB.")
        if rest:
            yield rest if rest.endswith(b"\n") else rest + b"\n"

    def first_lines(self, count: int) -> list[str]:
        """The lines, with their ends, up to `count` that are not blank, or fewer if long."""
        lines: list[bytes] = []
        size = 0
        for line in (line for piece in self.pieces(2**14) for line in piece.splitlines(True)):
            lines.append(line)
            size, count = size + len(line) + _LINE_COST, count - (not line.isspace())
            if not count or size > MAX_ROW_BYTES:
                break
        return [self.decode(line, number) for number, line in enumerate(lines)]

    def decode(self, piece: bytes, first_line: int = 0) -> str:
        try:
            return piece.decode()
        except UnicodeDecodeError as error:
            line = first_line + len(piece[: error.start + 1].splitlines())
            raise self._encoding_error(f"line {line}") from error

    def _check_expansion(self, values_per_line: int) -> None:
        size, lines, limit = 0, 0, _BYTES_PER_VALUE * self.file.max_values
        with self._open() as (stream, _):
            while data := stream.read(2**20):
                size += len(data)
                lines += values_per_line and (data.count(b"\n") or data.count(b"\r"))
                if size > limit or lines * values_per_line > self.file.max_values:
                    raise self.file.error(
                        "it expands past the limit for a file of this size. Unpack it first."
                    )

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The text, and the file under it."""
        with self.file.path.open("rb") as packed:
            try:
                stream: IO[bytes] = packed
                if self._packing == ".zip":
                    archive = zipfile.ZipFile(packed)
                    stream = archive.open(self.name)
                elif self._packing in CODECS:
                    stream = pa.input_stream(packed, compression=CODECS[self._packing])
                if (encoding := self.file.options.encoding) != "utf-8":
                    stream = pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")
                yield stream, packed
            except UnicodeError as error:
                raise self._encoding_error() from error
            except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
                kind = CODECS.get(self._packing, "zip" if self._packing == ".zip" else "text")
                raise self.file.error(f"this is not a whole {kind} file ({error}).") from error

    def _only_member(self) -> str:
        try:
            with zipfile.ZipFile(self.file.path) as archive:
                members = archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError) as error:
            raise self.file.error(f"this is not a whole zip file ({error}).") from error
        # macOS adds hidden files to the archives that it makes.
        members = [m for m in members if not (m.is_dir() or "/." in f"/{m.filename}")]
        if len(members) != 1:
            raise self.file.error(f"it holds {len(members):,} files. Unpack the table first.")
        # zipfile bounds what it unpacks at one time for these methods only.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.file.error("it is packed by an unusual method. Unpack the table first.")
        return members[0].filename

    def _encoding_error(self, where: str = "") -> ValueError:
        options = self.file.options
        return self.file.error(
            f"this is not {options.encoding} text. Save it as UTF-8, or give its encoding with "
            f"{options.spell('encoding')}, such as cp1252 (Excel on Windows) or utf-16.",
            where,
        )
