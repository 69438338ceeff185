"""A review of one output folder: all that the page can ask for, apart from HTTP."""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from custom_components.common.errors import InputError
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.record import Record
from custom_components.pipeline.recording import Recorder
from custom_components.reports.page_content import PICTURES
from custom_components.review import layers
from custom_components.review.catalogue import Catalogue
from custom_components.review.changes import change
from custom_components.review.history import History
from custom_components.review.locator import Locator
from custom_components.review.open_case import OpenCase
from custom_components.review.tables import TableKeeper
from custom_components.writers.packed_masks import packed_mask
from custom_components.writers.page_data import REFERENCE, read_page_data
from custom_components.writers.sheets import Layer

Content = dict[str, Any]
# Enough for a pair in each of two tabs.
_OPEN_CASES = 4
_TABLES = ("results.csv", "subjects.csv", "table1.csv", "metrics.csv", "methods.md")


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
        self._histories: dict[tuple[str, str], History] = {}
        self._opening, self._changing = threading.Lock(), threading.Lock()

    def case(self, name: str) -> Content:
        """Give all that the page needs to show a case as it is on disk."""
        record = self._record(name)
        one, image = self._opened(name, record)
        with self._changing:
            one.follow(record)
            state = self._case_state(one) | self._subject_state(one)
        reference = None
        with suppress(OSError, ValueError):
            reference = read_page_data(one.stored.file(REFERENCE))
        shown = image and image.described([str(z) for z in range(image.voxels.shape[2])])
        return {**state, "image": shown, "reference": reference, "layers": layers.other_layers(one)}

    def act(self, name: str, request: Mapping[str, Any]) -> Content:
        """Make a change, and give the subject's new numbers and masks.

        The request has the ``revision`` that the reader saw of the case, and under ``partners`` the ``case`` and the
        ``revision`` of the subject's other cases.
        """
        seen = {name: request.get("revision")} | _partners(request)
        named = [self._opened(own)[0] for own in seen]
        if len({_subject_key(one) for one in named}) > 1:
            raise InputError("These cases are not of one subject.")
        with self.tables.first, self._changing:
            history = self._history(named[0])
            steps = {"undo": history.done, "redo": history.undone}.get(str(request.get("action")))
            others = [self._opened(own)[0] for own in (steps[-1].patches if steps else ()) if own not in seen]
            done = change(request, [*named, *others], seen, history)
            self.tables.changed()
            first, *partners = map(self._case_state, named)
            return {**first, **self._subject_state(named[0], named), "partners": partners, "done": done}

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
        """Give a map, or the long axes."""
        return layers.other_layer(self._opened(name)[0], layer)

    def reslice(self, name: str) -> Content:
        """Give an axial case's short-axis stack, with the present mask on it."""
        return layers.reslice(self._opened(name)[0])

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

    def _case_state(self, one: OpenCase) -> Content:
        mask = packed_mask(one.case)
        return {"revision": one.revision, "mask": mask, "note": one.review.note, "restorable": one.restorable}

    def _subject_state(self, one: OpenCase, cases: Sequence[OpenCase] = ()) -> Content:
        history = self._history(one)
        undo, redo = (steps[-1].text if steps else None for steps in (history.done, history.undone))
        records = {own.name: own.record for own in (one, *cases)}
        return {"subject": self.catalogue.subject_of(one.name, records), "undo": undo, "redo": redo}

    def _history(self, one: OpenCase) -> History:
        history = self._histories.setdefault(_subject_key(one), History())
        for name in {one.name, *history.revisions}:
            history.follow(name, self.folder.case(name).revision())
        return history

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


def name_from(address: str) -> str:
    """Give the name of a case from its part of an address."""
    return unquote(address, errors="surrogateescape")


def _partners(request: Mapping[str, Any]) -> dict[str, object]:
    try:
        return {name_from(one["case"]): one["revision"] for one in request.get("partners", ())}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("Each partner needs a case and a revision.") from error


def _subject_key(one: OpenCase) -> tuple[str, str]:
    pair_id = one.record.details.pair_id if one.case.frames == 1 else None
    return (pair_id, "") if pair_id else ("", one.name)


def _origin(record: Record) -> tuple[str, ...]:
    return record.input_sha256, record.mask_sha256, record.made


def _inside(folder: Path, path: Path, listed: bool) -> Path:
    """A link in the folder, or a name in a record, could point anywhere."""
    if not (listed and path.is_file() and path.resolve().parent == folder.resolve()):
        raise UnknownError("The cohort has no such file.")
    return path.resolve()
