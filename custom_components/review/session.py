"""A review of one output folder: all that the page can ask for, apart from HTTP."""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.io.store.case_folder import MODEL
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.record import Record
from custom_components.pipeline.recording import Recorder
from custom_components.reports.page_content import PICTURES
from custom_components.review import layers
from custom_components.review.actions import act
from custom_components.review.catalogue import Catalogue
from custom_components.review.locator import Locator
from custom_components.review.open_case import OpenCase
from custom_components.review.tables import TableKeeper
from custom_components.writers.packed_masks import packed_mask
from custom_components.writers.page_data import REFERENCE, read_page_data
from custom_components.writers.sheets import Layer

Content = dict[str, Any]
# Enough for a pair in each of two tabs.
_OPEN_CASES = 4
_TABLES = ("results.csv", "subjects.csv", "metrics.csv")


class UnknownError(InputError):
    """The cohort has no such case or file."""


class ReviewSession:
    """Holds a few cases open, and answers with plain data.

    Args:
        overlays: see :class:`StoredAnalyses`.
    """

    def __init__(self, output_dir: object, overlays: Sequence[object] = ()) -> None:
        self.folder = OutputFolder(output_dir)
        records = self.folder.records()
        if not records:
            raise InputError(f"{self.folder.path} holds no case. Give the output folder of a segmentation.")
        self.recorder = Recorder(self.folder, overlays)
        self.catalogue, self.locator = Catalogue(self.recorder), Locator()
        self.tables = TableKeeper(self.catalogue)
        self._open: OrderedDict[str, tuple[OpenCase, Layer | None]] = OrderedDict()
        self._opening = threading.Lock()

    def case(self, name: str) -> Content:
        """Give all that the page needs to show a case as it is on disk."""
        record = self._record(name)
        one, image = self._opened(name, record)
        with one.lock:
            one.follow(record)
            reference = None
            with suppress(OSError, ValueError):
                reference = read_page_data(one.stored.file(REFERENCE))
            shown = image and image.described([str(z) for z in range(image.voxels.shape[2])])
            return {**self._state(one), "image": shown, "reference": reference, "layers": layers.other_layers(one)}

    def act(self, name: str, request: Mapping[str, Any]) -> Content:
        """Make a change, and give the case's new numbers and mask."""
        one, _ = self._opened(name)
        with self.tables.first, one.lock:
            act(one, request)
            self.tables.changed()
            return self._state(one)

    def pulse(self, name: str) -> Content:
        """Give the revision of a case's files, and their names once they have been drawn for that revision."""
        stored = self.folder.case(self._known(name))
        record, revision = stored.record(), stored.revision()
        files = [*record.result.files, *record.made_files] if record and record.result.revision == revision else None
        return {"revision": revision, "files": files, "problem": self.tables.problem}

    def sheet(self, name: str, z: int) -> bytes:
        """Give a slice's frames as one JPEG."""
        _, image = self._opened(name)
        if image is None:
            raise UnknownError("The image was not found.")
        return layers.image_sheet(image, z)

    def layer(self, name: str, layer: str) -> Content:
        """Give a map or the reslice."""
        return layers.other_layer(self._opened(name)[0], layer)

    def locate(self, name: str, place: Path) -> None:
        """Look for the cohort's images in a folder, which must hold this case's."""
        record = self._record(name)
        with self._opening:
            self.locator.search(place)
            self._open = OrderedDict((key, pair) for key, pair in self._open.items() if pair[0].has_image)
            if self.locator.find(name, record) is None:
                raise InputError(f"No image in {place} is the one that this mask was made from.")

    def picture(self, name: str, suffix: str) -> Path:
        """Give a picture that one of a case's writers made."""
        stored = self.folder.case(self._known(name))
        record = stored.record()
        made = (*record.result.files, *record.made_files) if record else ()
        return _inside(stored.path, stored.file(suffix), suffix in made and suffix.endswith(PICTURES))

    def cohort_file(self, name: str) -> Path:
        """Give a table, up to date, or a plot of the evaluation."""
        if name in _TABLES:
            self.tables.flush()
        plots = [plot for one in self.catalogue.evaluation().values() for plot in one.plots]
        return _inside(self.folder.path, self.folder.path / name, name in (*_TABLES, *plots))

    def _state(self, one: OpenCase) -> Content:
        return {
            "revision": one.revision,
            "subject": self.catalogue.subject_of(one.stored.name, one.record),
            "mask": packed_mask(one.case),
            "chosen": {"ED": one.review.ed_frame, "ES": one.review.es_frame},
            "note": one.review.note,
            "last": one.steps[-1].text if one.steps else None,
            "has_model": one.stored.file(MODEL).exists(),
        }

    def _known(self, name: str) -> str:
        if name not in self._open and name not in self.folder.names():
            raise UnknownError("The cohort has no such case.")
        return name

    def _record(self, name: str) -> Record:
        record = self.catalogue.record(self._known(name))
        if record is None:
            raise UnknownError("The cohort has no such case.")
        if not (record.mask_sha256 and self.folder.case(name).mask_files()):
            raise InputError("The case has no mask.")
        return record

    def _opened(self, name: str, latest: Record | None = None) -> tuple[OpenCase, Layer | None]:
        """With the ``latest`` record, a case that a run has segmented again is opened anew."""
        with self._opening:
            if latest and name in self._open and _origin(self._open[name][0].record) != _origin(latest):
                del self._open[name]
            if name not in self._open:
                one = OpenCase(self.recorder, name, latest or self._record(name), self.locator)
                self._open[name] = one, layers.image_layer(one) if one.has_image else None
            self._open.move_to_end(name)
            while len(self._open) > _OPEN_CASES:
                self._open.popitem(last=False)
            return self._open[name]


def _origin(record: Record) -> tuple[str, ...]:
    return record.input_sha256, record.mask_sha256, record.made


def _inside(folder: Path, path: Path, listed: bool) -> Path:
    """A link in the folder, or a name in a record, could point anywhere."""
    if not (listed and path.is_file() and path.resolve().parent == folder.resolve()):
        raise UnknownError("The cohort has no such file.")
    return path.resolve()
