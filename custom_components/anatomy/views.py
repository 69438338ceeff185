"""How a stack's slices lie in the heart."""

from dataclasses import dataclass

from custom_components.common.errors import InputError

SHORT_AXIS, AXIAL = "short-axis", "axial"


@dataclass(frozen=True)
class View:
    """The plane that a bundle's input is in. Each measure and check says in which views it holds."""

    name: str = SHORT_AXIS

    def __post_init__(self) -> None:
        if self.name not in (SHORT_AXIS, AXIAL):
            raise InputError(f"The view is {self.name!r}; use {SHORT_AXIS} or {AXIAL}.")
