"""The metrics log, as JSON lines and as TensorBoard curves."""

import json
import math
from typing import Any

from unitax.core.files import write_file
from unitax.runs.run import Run


class Journal:
    def __init__(self, run: Run, step: int) -> None:
        """Forgets what was logged after `step`: those steps were lost, and will be made again."""
        from torch.utils.tensorboard import SummaryWriter

        self.path = run.metrics
        write_file(self.path, "".join(json.dumps(r) + "\n" for r in run.read_metrics() if r["step"] <= step))
        self.board: Any = SummaryWriter(str(run.folder / "tensorboard"), purge_step=step + 1, flush_secs=30)

    def write(self, step: int, values: dict[str, float]) -> None:
        finite = {name: value for name, value in values.items() if math.isfinite(value)}
        with open(self.path, "a") as file:
            file.write(json.dumps({"step": step, **finite}) + "\n")
        for name, value in finite.items():
            self.board.add_scalar(name, value, step)

    def close(self) -> None:
        self.board.close()
