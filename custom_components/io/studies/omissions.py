"""What a search left out, in lines for the user."""

from collections import Counter
from pathlib import Path

from custom_components.common.grouping import group_by

_NAMES_A_LINE = 10


class Omissions:
    """Image files are named. Others are counted by folder, since scanners build file names from patients' names."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[Path, str, str]] = Counter()
        self._named: list[tuple[Path, str]] = []

    def count(self, folder: Path, why: str, what: str = "files", number: int = 1) -> None:
        """Note files, or images of a series, by their folder."""
        self._counts[folder, what, why] += number

    def name(self, file: Path, why: str) -> None:
        """Note a file that could be taken for a case."""
        self._named.append((file, why))

    def lines(self, root: Path, *, private: bool = False) -> list[str]:
        """Give paths from ``root`` or, if ``private``, none."""
        lines = []
        for same in group_by(sorted(self._counts), lambda key: key[1:] if private or key[1] == "files" else key):
            folder, what, why = same[0]
            more = f" and {len(same) - 1} more folders" if len(same) > 1 else ""
            place = "dataset_dir" if folder == root else folder.relative_to(root).as_posix()
            total = sum(self._counts[key] for key in same)
            lines.append(f"Left out {total} {what}{'' if private else f' in {place}{more}'}: {why}.")
        for files in group_by(self._named, lambda item: item[1]):
            step = len(files) if private else _NAMES_A_LINE
            for start in range(0, len(files), step):
                names = [file.relative_to(root).as_posix() for file, _ in files[start : start + step]]
                lines.append(f"Left out {f'{len(names)} files' if private else ', '.join(names)}: {files[0][1]}.")
        return lines
