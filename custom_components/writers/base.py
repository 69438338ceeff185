"""What a writer is."""

from collections.abc import Callable
from pathlib import Path

from custom_components.measures.case import Case

File = Callable[[str], Path]


class Writer:
    """Writes one kind of a case's files.

    Attributes:
        follows_mask: the file is written again, or removed, when the mask changes. If not, it is written once, just
            before the mask, while ``case.prediction`` is there.
        needs_image: it cannot be written for a mask that is corrected after its input has gone.
    """

    follows_mask = True
    needs_image = True

    def __call__(self, case: Case, file: File) -> None:
        """Write to ``file(suffix)``, which is ``CASE/CASE_suffix``."""
        raise NotImplementedError
