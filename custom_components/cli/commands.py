"""What each command does. Importing this takes seconds, so the parser does that only once the arguments are sound."""

from pathlib import Path
from typing import Any

from custom_components.anatomy.phantom import Phantom
from custom_components.common.errors import InputError
from custom_components.io.datasets.cohorts import own_list
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.scan import make_header
from custom_components.pipeline.bundles import BundleSet
from custom_components.pipeline.finetuning import Finetuner


def segment(source: Path, output: Path, bundle: str | None = None, settings: dict[str, Any] | None = None) -> None:
    """Run the first bundle's config, whose runner gives each case to the bundle that suits it.

    Args:
        bundle, settings: see :class:`BundleSet`.

    Raises:
        InputError: after all is written, if a case failed.
    """
    BundleSet(_with_paths(settings or {}, output, dataset_dir=source), bundle).run()


def finetune(data: Path, target: Path, bundle: str, check_on: Path | None, settings: dict[str, Any]) -> str | None:
    """Write a bundle, and give its scores before and after."""
    _with_paths({}, None, check_on=check_on)
    made = Finetuner(bundle, target, _labelled(data, None, settings), check_on).run()
    return f"\n{made.results()}\n\nUse it with: cardiac-mr segment IN OUT --bundle {target}" if made else None


def evaluate(data: Path, output: Path, bundle: str | None, settings: dict[str, Any]) -> None:
    """Run ``evaluate.json`` on all of the data."""
    BundleSet({"split": "all"} | _labelled(data, output, settings), bundle, "evaluate").run()


def measure(output: Path, bundle: str | None, settings: dict[str, Any], **inputs: Path | None) -> None:
    """Run ``measure.json`` on the ``masks`` and any ``images``."""
    BundleSet(_with_paths(settings, output, **inputs), bundle, "measure").run()


def score(output: Path, bundle: str | None, settings: dict[str, Any], **inputs: Path | None) -> None:
    """Run ``score.json`` on the ``masks``, their ``references``, and any ``images`` or ``against``."""
    if "manifest" in settings:
        raise InputError("score takes no manifest. It scores every mask that has a reference.")
    BundleSet(_with_paths(settings, output, **inputs), bundle, "score").run()


def demo(output: Path, source: Path | None = None) -> None:
    """Segment a generated beating heart, in short axis and in an axial stack, or else ``source``."""
    if source is None:
        source, phantom = output / "input", Phantom()
        for name, one in (("phantom", phantom), ("axial_phantom", Phantom(frames=10).axial())):
            image = one.image()
            write_nifti(
                source / f"{name}.nii.gz", image, make_header(one.world_from_voxel, image.shape, 0.9 / one.frames)
            )
        esv_ml, *_, edv_ml = sorted(phantom.volumes_ml(frame)["lv_ml"] for frame in range(phantom.frames))
        print(
            f"The phantom's true LV: EDV {edv_ml:.1f} ml, ESV {esv_ml:.1f} ml, EF {100 - 100 * esv_ml / edv_ml:.1f} %"
        )
    segment(source, output)


def _labelled(data: Path, output: Path | None, settings: dict[str, Any]) -> dict[str, Any]:
    if "manifest" in settings:
        raise InputError("Labelled data takes no manifest. A data_list picks its cases, and names their patients.")
    return _with_paths(own_list(data) | settings, output, dataset_dir=data)


def _with_paths(settings: dict[str, Any], output: Path | None, **inputs: Path | None) -> dict[str, Any]:
    paths = {key: path for key, path in inputs.items() if path} | ({"output_dir": output} if output else {})
    if twice := paths.keys() & settings.keys():
        raise InputError(f"Give {min(twice)} as an argument, and not as a setting.")
    if absent := [path for path in inputs.values() if path and not path.exists()]:
        raise InputError(f"There is no file or folder {absent[0]}.")
    return settings | paths
