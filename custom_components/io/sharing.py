"""Finding the installed bundles, and copying one so that it stands alone."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError, describe
from custom_components.common.settings import as_bool, as_path

SHORT_AXIS_BUNDLE, RENAMED_BUNDLES = "sax_segmentation", {"bayeseg_scar": "lge_scar"}
_PACKAGE = Path(__file__).parents[1]
# A wheel puts the bundles inside the package; a checkout has them beside it.
_BUNDLES = next(filter(Path.is_dir, (_PACKAGE / "bundles", _PACKAGE.with_name("bundles"))), _PACKAGE)
# Only these and the configs are copied, so that no image or result that a user left in a bundle is shared.
_BUNDLE_FILES = ("LICENSE", "models/model.pt", "docs/README.md", "docs/data_license.txt", "configs/logging.conf")
_CONFIGS = ("configs/*.json", "configs/*.yaml", "configs/*.yml")


def bundle_names() -> list[str]:
    """List the installed bundles."""
    return sorted(path.parents[1].name for path in _BUNDLES.glob("*/configs/metadata.json"))


def bundle_path(name: str, *, or_folder: bool = False) -> Path:
    """Give an installed bundle's folder or, if that is allowed, the bundle's folder that ``name`` is."""
    if (installed := RENAMED_BUNDLES.get(name, name)) in bundle_names():
        return _BUNDLES / installed
    if or_folder and (as_path(name) / "configs" / "inference.json").is_file():
        return as_path(name).resolve()
    raise InputError(f"There is no bundle {name}. The bundles are: {', '.join(bundle_names())}.")


def read_config(bundle: Path, name: str) -> dict[str, Any]:
    """Read one of a bundle's JSON configs as it is written."""
    try:
        return json.loads((bundle / "configs" / f"{name}.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read configs/{name}.json of {bundle}: {describe(error)}.") from error


def is_from_0_3(bundle: Path) -> bool:
    """Tell a copy of a bundle of release 0.3.0."""
    return "CasePipeline" in str(read_config(bundle, "inference").get("pipeline"))


def refuse_0_3(bundle: Path) -> None:
    """Such a copy can segment, but cannot become part of a new bundle."""
    if is_from_0_3(bundle):
        raise InputError(
            f"{bundle} is from release 0.3.0. Copy the folder that `cardiac-mr path NAME` prints, put your "
            "models/model.pt and your changed settings into the copy, and use that."
        )


def export_bundle(name: str, folder: Path, *, zipped: object = False) -> Path:
    """Write ``folder/name`` with its own copy of the components and, if asked, the zoo's ``name_vVERSION.zip``."""
    source, zipped = bundle_path(name, or_folder=True), as_bool(zipped, "zip")
    name, target = source.name, folder / source.name
    refuse_0_3(source)
    if target.exists():
        raise InputError(f"{target} exists. Remove it, or choose another folder.")
    files = {Path(file): source / file for file in _BUNDLE_FILES if (source / file).is_file()}
    files |= {file.relative_to(source): file for pattern in _CONFIGS for file in source.glob(pattern)}
    for pattern in ("*.py", "*.pyi", "*.html", "*.js", "*.css", "*.csv", "*.bib"):
        files |= {file.relative_to(_PACKAGE.parent): file for file in _PACKAGE.rglob(pattern)}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
        for relative, file in files.items():
            copy = Path(staging, name, relative)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        Path(staging, name).rename(target)
    if zipped:
        version = read_config(target, "metadata")["version"]
        shutil.make_archive(str(folder / f"{name}_v{version}"), "zip", folder, name)
    return target
