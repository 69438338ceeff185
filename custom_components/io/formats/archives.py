"""Files inside zips. Nothing is unpacked to disk, so a member's path is only ever a name."""

import os
import re
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from custom_components.common.errors import InputError

MAX_MEMBERS = 1_000_000
MAX_MEMBER_BYTES = 2**31
MAX_RATIO = 200
# Small files of padding pack better than any limit allows, and cost nothing to read.
_ALWAYS_UNPACKED_BYTES = 2**26
_ENCRYPTED = 0x1
_DEEPEST = 20


@dataclass(frozen=True, slots=True)
class Member:
    """A file in a zip.

    Attributes:
        index: its place in the zip's directory, since names can repeat.
        path: where it would lie if the zip were a folder.
    """

    archive: Path
    index: int
    path: Path


File = Path | Member


def path_of(file: File) -> Path:
    """Give the path by which a file is named and grouped."""
    return file.path if isinstance(file, Member) else file


def on_disk(file: File) -> Path:
    """Give the file itself, or the zip that holds it."""
    return file.archive if isinstance(file, Member) else file


def place_on_disk(path: Path) -> Path:
    """Give a folder itself or, if it lies in a zip, the zip."""
    return next(place for place in (path, *path.parents) if os.path.exists(place))


def is_zip(path: Path) -> bool:
    """Tell a zip by its name: spreadsheets and other documents are zips too."""
    return path.suffix.lower() == ".zip"


class Opener(ExitStack):
    """Opens files and members. The zip in use stays open, since its directory is slow to parse."""

    _current: tuple[Path, zipfile.ZipFile] | None = None

    def open(self, file: File) -> IO[bytes]:
        """Open for reading. A member ends at its stated size, which the limits have passed, whatever it holds."""
        if isinstance(file, Path):
            return file.open("rb")
        archive = self._archive(file.archive)
        return archive.open(archive.infolist()[file.index])

    def members(self, path: Path) -> list[Member]:
        """List a zip's files by name, without hidden ones."""
        members = []
        for index, info in enumerate(self._archive(path).infolist()):
            parts = [part for part in re.split(r"[/\\]", info.filename) if part.strip(". ")]
            if parts and not info.is_dir() and not any(part.startswith((".", "__MACOSX")) for part in parts):
                safe = (re.sub(r'[:*?"<>|\x00-\x1f]', "_", part)[:100] for part in parts[-_DEEPEST:])
                members.append(Member(path, index, path.joinpath(*safe)))
        return sorted(members, key=path_of)

    def _archive(self, path: Path) -> zipfile.ZipFile:
        if self._current is None or self._current[0] != path:
            self._current = None
            self.close()
            try:
                archive = self.enter_context(zipfile.ZipFile(path))
            except zipfile.BadZipFile, OSError, ValueError, NotImplementedError:
                raise InputError("the zip is truncated, damaged or unreadable") from None
            _check(archive.infolist(), path.stat().st_size)
            self._current = path, archive
        return self._current[1]


def _check(members: list[zipfile.ZipInfo], size_bytes: int) -> None:
    if len(members) > MAX_MEMBERS:
        raise InputError(f"the zip holds more than the limit of {MAX_MEMBERS:,} files")
    if any(member.file_size > MAX_MEMBER_BYTES for member in members):
        raise InputError(f"a file in the zip is past the limit of {MAX_MEMBER_BYTES // 2**30} GB")
    if sum(member.file_size for member in members) > max(MAX_RATIO * size_bytes, _ALWAYS_UNPACKED_BYTES):
        raise InputError(f"the zip unpacks to more than the limit of {MAX_RATIO} times its size")
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise InputError("the zip needs a password, so unpack it first")
    # zipfile puts no bound on what one block of bzip2 or LZMA unpacks to.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError("the zip uses another method than Deflate, so unpack it first")
