"""Files that follow from a case's numbers alone."""

from pathlib import Path

from custom_components.io.files import write_bytes
from custom_components.io.store.record import Values
from custom_components.measures.case import Case
from custom_components.writers.base import File, Writer


class ValuesWriter(Writer):
    """Writes ``CASE_suffix``, and is asked again when the case has met its pair, since that adds to its numbers."""

    needs_image = False
    suffix = ""

    def content(self, values: Values, phase: str | None, old: bytes) -> bytes | None:
        """Give the file's bytes, or None for no file.

        Args:
            phase: the case's, if it is half of a pair.
            old: what the file holds now. Giving it back spares the work where nothing has changed.
        """
        raise NotImplementedError

    def __call__(self, case: Case, file: File) -> None:
        if content := self.content(case.values, None, b""):
            write_bytes(file(self.suffix), content)

    def update(self, path: Path, values: Values, phase: str | None) -> None:
        """Bring a file that was written up to date."""
        old = path.read_bytes()
        if (content := self.content(values, phase, old)) and content != old:
            write_bytes(path, content)
