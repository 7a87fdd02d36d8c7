"""How an image is predicted: the same options in `predict`, `evaluate` and `submission`."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from unitax.core.names import split_commas
from unitax.core.schema import Record


class Options(Record):
    flip: bool = False  # also look at the mirror image
    # Relative to the image. By default 1, or less where that brings the image to the model's working size.
    scales: Annotated[tuple[Annotated[float, Field(ge=0.1, le=4)], ...], Field(min_length=1)] | None = None
    window: int | None = Field(default=None, ge=128)  # the side of sliding windows; by default as memory needs them
    logits: Literal["concept", "own"] = "concept"  # 'own': only those that the dataset itself trained

    @field_validator("scales", mode="before")
    @classmethod
    def _one_or_more(cls, scales: Any) -> Any:
        """Also one number, or the command line's text."""
        if isinstance(scales, str):
            return split_commas(scales)
        return [scales] if isinstance(scales, int | float) else scales

    def changes(self) -> dict[str, Any]:
        """The options that are not at their default, as they are recorded with a score."""
        return self.model_dump(mode="json", exclude_defaults=True)


PLAIN = Options()
