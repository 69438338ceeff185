"""``cardiac-mr``: short ways into the bundles' configs. Training goes through ``python -m monai.bundle run``."""

import logging
import sys
from pathlib import Path

import fire

from custom_components.anatomy.phantom import Phantom
from custom_components.cli.main import run_segment
from custom_components.cli.segment import segment
from custom_components.common.settings import as_bool, as_path, report_errors_plainly
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.scan import make_header
from custom_components.io.sharing import bundle_path, export_bundle

_HELP = """\
usage: cardiac-mr COMMAND ...

  segment IN OUT       masks, measures and a report from a folder of cardiac MR
  review OUT           see, mend, accept or reject the masks in a browser
  demo                 the same for a generated heart, in output/demo
  path NAME            where an installed bundle is
  export NAME FOLDER   a copy of a bundle that stands alone

cardiac-mr COMMAND --help tells more."""


def demo(input: object = None, output: object = "output/demo") -> None:
    """Segment a generated beating heart, in short axis and in an axial stack, or the file or folder ``input``."""
    folder = as_path(output, "output")
    segment(_write_phantoms(folder / "input") if input is None else as_path(input, "input"), folder)


def path(name: str) -> str:
    """Print where an installed bundle is."""
    return str(bundle_path(name))


def export(name: str, folder: object, zip: object = False) -> str:
    """Write a bundle that stands alone to FOLDER/NAME, and with ``--zip`` also as the model zoo's archive."""
    return str(export_bundle(name, as_path(folder), zipped=as_bool(zip, "zip")))


def main() -> None:
    """Run the command in ``sys.argv``, and show this package's messages alone."""
    report_errors_plainly()
    handler = logging.StreamHandler(sys.stdout)
    handler.addFilter(logging.Filter(__package__))
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(_HELP)
    elif command == "segment":
        run_segment(arguments)
    elif command == "review":
        from custom_components.review.server import review  # noqa: PLC0415 - only this command needs Flask

        # Fire would read a folder named 2024_01 as a number.
        fire.Fire(fire.decorators.SetParseFns(output_dir=str, images=str)(review), arguments, "cardiac-mr review")
    else:
        fire.Fire({"demo": demo, "path": path, "export": export}, name="cardiac-mr")


def _write_phantoms(folder: Path) -> Path:
    phantom = Phantom()
    for name, view in (("phantom", phantom), ("axial_phantom", Phantom(frames=10).axial())):
        image = view.image()
        header = make_header(view.world_from_voxel, image.shape, 0.9 / view.frames)
        write_nifti(folder / f"{name}.nii.gz", image, header)
    edv_ml, esv_ml = (extreme(phantom.volumes_ml(f)["lv_ml"] for f in range(phantom.frames)) for extreme in (max, min))
    print(f"The phantom's true LV: EDV {edv_ml:.1f} ml, ESV {esv_ml:.1f} ml, EF {100 - 100 * esv_ml / edv_ml:.1f} %")
    return folder


if __name__ == "__main__":
    main()
