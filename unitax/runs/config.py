"""Everything that decides a training. A recipe is a file with some of these keys; the defaults are the authors'."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from unitax.core.schema import Record
from unitax.data.card import Names
from unitax.models.config import ModelConfig

_LARGEST_CROP = 8192  # no device holds the activations of a larger one


class Stage(Record):
    steps: PositiveInt = 10_000  # scaled along when the whole run is given another length
    crop: int = Field(default=256, ge=8, le=_LARGEST_CROP)
    batch_size: PositiveInt = 8  # over all devices
    device_batch: PositiveInt | None = None  # the most that one device takes at once; the rest is accumulated
    scale: tuple[PositiveFloat, PositiveFloat] = (0.75, 1.33)
    freeze_norm: bool = False
    freeze_encoder: bool = False  # its pretrained weights stay as they are, which spares their backward pass

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scale[0] > self.scale[1]:
            raise ValueError(f"scale is [smallest, largest], but it is {[*self.scale]}.")
        return self


class Config(Record):
    datasets: Names = ()
    taxonomy: str = "all"
    label_space: Literal["universal", "merge", "concat"] = "universal"
    splits: Names = Field(default=("train",), min_length=1)
    model: ModelConfig = ModelConfig()
    init: str | None = None
    seed: NonNegativeInt = 0

    stages: tuple[Stage, ...] = Field(default=(Stage(),), min_length=1)
    steps: PositiveInt | None = None  # by default the sum over the stages
    minutes: PositiveFloat | None = None

    learning_rate: PositiveFloat = 1e-3
    final_learning_rate: NonNegativeFloat = 6e-6
    fine_tuning_factor: PositiveFloat = 1  # scales both rates; `--init` lowers it by itself
    warmup: float = Field(default=0, ge=0, lt=1)  # a share of the run
    plateau: float = Field(default=0, ge=0, lt=1)  # the share of the run before the rate begins to fall
    weight_decay: NonNegativeFloat = 1e-4
    decoupled_decay: bool = False
    pretrained_factor: NonNegativeFloat = 0.25
    muon_factor: NonNegativeFloat = 0  # above 0, Muon trains the decoder's convolutions at this factor of the rate
    gamma: NonNegativeFloat = 0.5
    boundary_weights: bool = True
    class_balance: float = Field(
        default=0, ge=0, le=1
    )  # alpha is also scaled by a label's frequency to minus this power
    naming_prior: float = Field(default=0, ge=0, le=1)  # how strongly a label's main concept wins a tie

    size_power: NonNegativeFloat = 0.5  # a dataset's share of the samples goes with its size to this power
    dataset_weights: dict[str, PositiveFloat] = Field(default={})  # shares in place of that, for all datasets
    rare_crops: float = Field(default=0, ge=0, le=1)
    working_size: Annotated[int, Field(ge=32)] | None = None  # frames with a longer short side are reduced to this
    own_transform: bool = False  # whether the training was given a transform in Python
    flip: bool = True
    color_jitter: float = Field(default=0, ge=0, le=1)

    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    sync_norm: bool = False
    checkpointing: bool = False
    compile: Literal["auto"] | bool = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: NonNegativeInt | None = None
    checkpoint_minutes: NonNegativeFloat = 10
    validate_every: PositiveInt = 5000
    log: Names = ()  # experiment trackers
    log_every: PositiveInt = 10

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.steps and self.minutes:
            raise ValueError("give either steps or minutes, not both.")
        return self

    @property
    def total_steps(self) -> int | None:
        """None where the run is given minutes."""
        return None if self.minutes else self.steps or sum(stage.steps for stage in self.stages)

    def identity(self) -> dict[str, Any]:
        """The settings that make this one training and not another: all but those that suit it to a machine."""
        data = self.model_dump(mode="json", exclude=MACHINE_SETTINGS)
        del data["model"]["settings"]  # they follow from its name
        for stage in data["stages"]:
            del stage["device_batch"]
        return data


MACHINE_SETTINGS = {
    "checkpoint_minutes",
    "checkpointing",
    "compile",
    "device",
    "log",
    "log_every",
    "precision",
    "validate_every",
    "workers",
}
