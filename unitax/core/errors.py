"""The one error that unitax raises for a user's mistake."""

from collections.abc import Sequence


class UnitaxError(Exception):
    """A mistake in the user's files or arguments. The message names the file, the cause and the remedy."""


class UnitaxNotice(UserWarning):
    """Something that the user should know about a result, such as that an image was reduced."""


def raise_all(faults: Sequence[str], most: int = 20) -> None:
    """Raise one error that lists the faults, so that they can be fixed in one go. Does nothing without any."""
    if len(faults) == 1:
        raise UnitaxError(faults[0])
    if faults:
        lines = [f"{len(faults)} faults:", *(f"  {fault}" for fault in faults[:most])]
        if len(faults) > most:
            lines.append(f"  ... and {len(faults) - most} more")
        raise UnitaxError("\n".join(lines))


def require_format(found: object, known: int, what: object) -> None:
    """Refuse a stored file whose format version this release cannot read. It reads all up to `known`."""
    if str(found) not in map(str, range(1, known + 1)):
        raise UnitaxError(f"{what} has format {found}, and this unitax reads up to format {known}. Upgrade unitax.")
