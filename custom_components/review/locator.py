"""Finding a case's image when it is not where its record says."""

from contextlib import suppress
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.io.formats.reading import Source, source_digest
from custom_components.io.store.record import Record
from custom_components.io.studies.cases import find_cases


class Locator:
    """Knows images by their content, so it can never give another patient's, and hashes no more than it must."""

    def __init__(self) -> None:
        self._unread: list[tuple[str, Source]] = []
        self._by_digest: dict[str, Source] = {}

    def search(self, place: Path) -> None:
        """Take the images in a file or a folder as candidates."""
        if not place.exists():
            raise InputError(f"There is no file or folder {place} on the machine that runs the review.")
        self._unread = [(case.name, case.image) for case in find_cases(place, view="all").cases] + self._unread

    def find(self, name: str, record: Record) -> Source | None:
        """Give the image that the case's mask was made from, if it is among the candidates."""
        # In an evaluation, the name of a simulated contrast may follow the hash.
        wanted = record.input_sha256[:64]
        self._unread.sort(key=lambda candidate: candidate[0] != name)
        while wanted not in self._by_digest and self._unread:
            _, source = self._unread.pop(0)
            with suppress(InputError):
                self._by_digest[source_digest(source)] = source
        with suppress(KeyError, InputError):
            return self._by_digest[wanted] if source_digest(self._by_digest[wanted]) == wanted else None
        return None
