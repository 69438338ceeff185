"""What each command does. Importing this takes seconds, so the parser does that only once the arguments are sound."""

from pathlib import Path
from typing import Any

from custom_components.anatomy.phantom import Phantom
from custom_components.common.errors import InputError
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.scan import make_header
from custom_components.pipeline.bundles import BundleSet, plain_errors


def segment(source: Path, output: Path, bundle: str | None = None, settings: dict[str, Any] | None = None) -> None:
    """Run the first bundle's config, whose runner gives each case to the bundle that suits it.

    Args:
        bundle, settings: see :class:`BundleSet`.

    Raises:
        InputError: after all is written, if a case failed.
    """
    if twice := {"dataset_dir", "output_dir"} & set(settings or {}):
        raise InputError(f"Give {min(twice)} as an argument, and not as a setting.")
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    config = BundleSet({**(settings or {}), "dataset_dir": source, "output_dir": output}, bundle).first
    with plain_errors():
        config.run()
        config.finalize()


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
