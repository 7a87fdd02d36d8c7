"""How an image is predicted: the same options in `predict`, `evaluate` and `submission`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from unitax.core.schema import Record


class Options(Record):
    flip: bool = False  # also look at the mirror image
    # Relative to the image. By default 1, or less where that brings the image to the model's working size.
    scales: Annotated[tuple[Annotated[float, Field(ge=0.1, le=4)], ...], Field(min_length=1)] | None = None
    window: int | None = Field(default=None, ge=128)  # the side of sliding windows; by default as memory needs them
    logits: Literal["concept", "own"] = "concept"  # 'own': only those that the dataset itself trained

    def changes(self) -> dict[str, Any]:
        """The options that are not at their default, as they are recorded with a score."""
        return self.model_dump(mode="json", exclude_defaults=True)


PLAIN = Options()
