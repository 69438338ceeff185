"""The measures, checks and writers that a review uses."""

from collections import Counter
from collections.abc import Iterable, Sequence

from monai.bundle import ConfigParser

from custom_components.anatomy.labels import LabelSet
from custom_components.common.errors import InputError
from custom_components.common.settings import as_path
from custom_components.io.sharing import bundle_names, bundle_path
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.record import Record
from custom_components.pipeline.recording import Recorder

_DEFAULT_BUNDLE = "sax_segmentation"


def recorder_for(folder: OutputFolder, records: Iterable[Record], overlays: Sequence[object] = ()) -> Recorder:
    """Build the recorder of the installed bundle that made most of the masks.

    MONAI runs what a config says, so all that the folder decides is a choice among the installed bundles, and class
    names that :class:`LabelSet` has found to be plain words.
    """
    made = [record for record in records if record.mask_sha256]
    installed = bundle_names()
    bundles = Counter(record.bundle for record in made if record.bundle in installed)
    root = bundle_path(max(bundles, key=bundles.__getitem__, default=_DEFAULT_BUNDLE))
    paths = [as_path(overlay, "overlay") for overlay in overlays]
    if absent := [path for path in paths if not path.is_file()]:
        raise InputError(f"There is no overlay {absent[0]}.")
    parser = ConfigParser()
    parser.read_config([str(path) for path in (root / "configs" / "inference.json", *paths)])
    parser["bundle_root"] = str(root)
    if names := max((record.class_names for record in made), key=len, default=[]):
        labels = LabelSet(names)
        parser["class_names"], parser["num_classes"] = labels.names, labels.num_classes
    return Recorder(folder, parser.get_parsed_content("analysis"))
