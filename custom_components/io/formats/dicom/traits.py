"""What an image shows, from the attributes of PS3.3 C.8.3 and C.8.13 and the vendors' habits.

Descriptions are free text that can hold a name, so only the flags that they raise are kept.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from custom_components.io.formats.dicom.tags import Tags, as_number

MAGNITUDE, REAL, IMAGINARY, PHASE = "magnitude", "real", "imaginary", "phase"
FLOW, TAGGING, MAP, PERFUSION, LOCALISER = "flow", "tagging", "mapping", "perfusion", "localiser"

_COMPONENTS = {
    PHASE: {"P", "PHASE", "PHASE MAP", "VELOCITY", "VELOCITY MAP"},
    IMAGINARY: {"I", "IMAGINARY"},
    REAL: {"R", "REAL", "CR"},  # CR is Philips' corrected real image, that of PSIR
}
_GE_COMPONENT, _GE_COMPONENTS = 0x0043102F, {1: PHASE, 2: REAL, 3: IMAGINARY}
_PHILIPS_PREPULSE, _PHILIPS_VELOCITY = 0x2001101C, 0x2001101A
# A gradient echo of the heart is read within a few milliseconds, and a spin echo is not.
_SPIN_ECHO_MS = 10
# Each purpose's words in a description, and in the coded attributes and the sequence's name.
_PURPOSES = {
    FLOW: (r"q?flow(?! ?comp)|4dflow|venc|pca?", r"flow_encoded|m_pca|pca|vascpc_gems|\S*\dd\S*_v\d+\S*|\S*pc\dd\S*"),
    TAGGING: (r"tag(s|ged|ging)?|c?spamm|grid|dense|f?senc", r"(\S*_)?tag(ging)?(_\S*)?"),
    MAP: (r"map(s|ping)?|(sh)?molli|sasha|t star|tstar|look ?locker|ti scout", r"(\S*_)?map|t2_star"),
    PERFUSION: (r"perf(usion)?|first pass", r"perfusion"),
    LOCALISER: (r"loc|locali[sz]er|scout|survey", r"localizer"),
}


class Traits(NamedTuple):
    """What the images of one reconstruction share.

    Attributes:
        sequence: the sequence's name, without the number of segments that ends it.
        purpose: what the image was made for, if that is not anatomy.
        inverted, saturated: prepared by an inversion pulse, or by a saturation pulse as perfusion is.
        late, early: described as late enhancement, or as the early one that precedes it.
        phase_sensitive: the reconstruction that keeps the sign of an inverted signal (PSIR).
        stressed, contrast: acquired under stress, or after a contrast agent.
        named_short_axis, named_long_axis: what the description calls the plane.
    """

    sequence: str
    component: str
    derived: bool
    purpose: str | None
    inverted: bool
    saturated: bool
    spin_echo: bool
    spoiled: bool
    late: bool
    early: bool
    phase_sensitive: bool
    stressed: bool
    contrast: bool
    named_short_axis: bool
    named_long_axis: bool


def read_traits(tags: Tags) -> Traits:
    """Read an image's traits."""
    maker = tags.text("Manufacturer").upper()
    ge, philips = maker.startswith("GE"), maker.startswith("PHILIPS")
    codes = [tags.text(keyword) for keyword in ("ScanningSequence", "SequenceVariant", "ScanOptions")]
    codes += [tags.text("AcquisitionContrast"), tags.text("EchoPulseSequence")]
    velocities = tags.private(_PHILIPS_VELOCITY) if philips else ()
    if tags.text("PhaseContrast") == "YES" or any(map(as_number, velocities)):
        codes.append("FLOW_ENCODED")
    tagging = tags.text("Tagging")
    if tagging in ("GRID", "LINE") or (not tagging and tags.number("TagSpacingFirstDimension")):
        codes.append("TAGGING")
    prepulse = tags.private(_PHILIPS_PREPULSE) if philips else ()
    if tags.text("InversionRecovery") == "YES" or "INV" in prepulse:
        codes.append("IR")
    if tags.text("SaturationRecovery") == "YES" or "SAT" in prepulse:
        codes.append("SR")
    if (tags.number("EffectiveEchoTime", "EchoTime") or 0) >= _SPIN_ECHO_MS:
        codes.append("LONG_ECHO")
    if tags.text("Spoiling") not in ("", "NONE"):
        codes.append("SP")
    return _traits(
        tags.text("FrameType", "ImageType"),
        tags.text("ComplexImageComponent"),
        next((_GE_COMPONENTS.get(value) for value in tags.private(_GE_COMPONENT)), None) if ge else None,
        "\\".join(codes),
        tags.text("SequenceName", "PulseSequenceName", "ScanningSequence"),
        # GE's protocol name is that of the whole examination.
        tags.text("SeriesDescription") if ge else tags.text("SeriesDescription", "ProtocolName"),
        tags.text("ContrastBolusAgent").lower() not in ("", "no", "none"),
    )


@lru_cache(maxsize=1024)
def _traits(
    image_type: str, stated: str, private: str | None, coded: str, name: str, description: str, agent: bool
) -> Traits:
    types = image_type.upper().split("\\")
    kinds = {stated} if stated not in ("", "MIXED") else set(types[2:])
    component = private or next((key for key, words in _COMPONENTS.items() if kinds & words), MAGNITUDE)
    codes = [code.replace(" ", "_") for code in "\\".join([*types[2:], coded, name]).lower().split("\\")]
    words = " ".join(re.findall(r"[a-z]+", description.lower()))

    def says(pattern: str) -> bool:
        return bool(re.search(rf"\b({pattern})\b", words))

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, code) for code in codes)

    inverted = has(r"ir|[mr]_ir")
    # Philips codes an inverted spin echo as IR alone, so the echo time must tell it.
    spin_echo = has(r"se|spin|m_se") or says(r"stir|tirm|haste|tse|fse") or (inverted and has("long_echo"))
    # Siemens gives both reconstructions the protocol's name, and adds MAG to one.
    named_psir = says(r"psir|psmde") and not says(r"mag(nitude)?|magir")
    return Traits(
        sequence=re.sub(r"[\d_]+$", "", name),
        component=component,
        derived=types[0] == "DERIVED",
        purpose=next((key for key, (word, code) in _PURPOSES.items() if says(word) or has(code)), None),
        inverted=inverted,
        saturated=has("sr"),
        spin_echo=spin_echo,
        spoiled=has(r"sp|\*?fl\dd\S*") and not has(r"ss|\*?tfi\S*"),
        late=says(r"lge|psir|(ps)?mde|de|late|delayed|viab\w*|scar") or has(r"psir|cr"),
        early=says(r"ege|early"),
        phase_sensitive=component == REAL or has("psir") or named_psir,
        stressed=says(r"stress|dobu\w*|adeno\w*|regad\w*|exercise") and not says(r"rest|pre"),
        contrast=agent or (says(r"post|gad\w*|gd") and not says("pre")),
        named_short_axis=says(r"sax?|short ?axis"),
        named_long_axis=says(r"lax|hla|vla|[lr]vot|long ?axis|(two|three|four) ?chamber")
        or bool(re.search(r"(?<!\d)[234][ _-]?(ch|c\b)", description.lower())),
    )
