"""A tree of JSON values and arrays, in a ZIP archive that NumPy can open too.

`model.json` holds the tree, with {"$array": name} in place of each array. Each array is a `.npy`
entry. Nothing is compressed or pickled, so reading runs no code and needs no more memory than the
file's size. The archive's comment names the format version and the SHA-256 of the entries.
"""

import hashlib
import json
import math
import os
import re
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

FORMAT_VERSION = 2
_TREE = "model.json"
_ARRAY = "$array"
_COMMENT = re.compile(rb"rarekin model (\d{1,9}) (.*)", re.DOTALL)


class NewerFormatError(ValueError):
    """The file was written by a later release."""


def write_archive(tree: Any, path: Path, version: int = FORMAT_VERSION) -> None:
    arrays: list[NDArray[Any]] = []

    def refer(value: Any) -> Any:
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"A model file cannot hold {value!r}.")
        arrays.append(value)
        return {_ARRAY: f"{len(arrays) - 1}.npy"}

    digest = hashlib.sha256()
    with ZipFile(path, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # An explicit ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(ZipInfo(name), content)
            digest.update(content)

        add(_TREE, json.dumps(tree, default=refer).encode())
        for number, array in enumerate(arrays):
            buffer = BytesIO()
            little_endian = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)
            npy.write_array(buffer, little_endian, version=(1, 0), allow_pickle=False)
            add(f"{number}.npy", buffer.getvalue())
        archive.comment = f"rarekin model {version} {digest.hexdigest()}".encode()


def read_archive(file: BinaryIO) -> tuple[Any, int]:
    """Read a tree, whose arrays are read-only, and its format version."""
    size = os.fstat(file.fileno()).st_size
    with ZipFile(file) as archive:
        if not (stamp := _COMMENT.fullmatch(archive.comment)):
            raise ValueError("it has no format stamp")
        if int(stamp[1]) > FORMAT_VERSION:
            raise NewerFormatError(int(stamp[1]))
        entries = archive.infolist()
        if any(entry.compress_type != ZIP_STORED for entry in entries):
            raise ValueError("it has been compressed")
        if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
            raise ValueError("it declares more data than it holds")
        contents = {entry.filename: archive.read(entry) for entry in entries}
    digest = hashlib.sha256()
    for content in contents.values():
        digest.update(content)
    if digest.hexdigest().encode() != stamp[2] or int(stamp[1]) < 1:
        raise ValueError("its checksum does not match")

    def resolve(value: dict[str, Any]) -> Any:
        # Each entry serves once, so a small file cannot stand for a huge model.
        return _parse_array(contents.pop(value[_ARRAY])) if _ARRAY in value else value

    return json.loads(contents.pop(_TREE), object_hook=resolve), int(stamp[1])


def _parse_array(content: bytes) -> NDArray[Any]:
    # `numpy.load` would allocate whatever the header declares; this only views the bytes present.
    stream = BytesIO(content)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in "biuf":
        raise ValueError("it holds an array of the wrong kind")
    if math.prod(max(side, 1) for side in shape) > max(len(content), 1 << 24):
        raise ValueError("it declares more data than it holds")
    values = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)
    return values != 0 if dtype.kind == "b" else np.require(values, requirements="A")
