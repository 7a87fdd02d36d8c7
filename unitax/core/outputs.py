"""The one rule for every `--out`: a command replaces only its own earlier output, and only if nobody has changed it.

Each folder that receives output holds a hidden ledger with one line for each file written there.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.files import as_bytes, replacing
from unitax.core.names import join_names

LEDGER = ".unitax-outputs"


class Outputs:
    """The files that one command writes in or below a folder. `kind` names the command, such as 'predict'."""

    def __init__(self, folder: Path, kind: str, force: bool = False) -> None:
        self.folder, self.kind, self.force = folder, kind, force
        self._ledger = folder / LEDGER
        self._written: set[str] = set()
        with suppress(OSError):
            self._written = set(self._ledger.read_text("ascii", "replace").splitlines())

    def is_own(self, path: Path) -> bool:
        """Whether the file is there just as this command once wrote it."""
        return path.is_file() and self._entry(path, path) in self._written

    def listed(self) -> set[Path]:
        """The files that this command has written here, whatever became of them."""
        paths = set()
        for line in self._written:
            with suppress(ValueError):  # a kill may have cut a line short
                kind, name, _ = json.loads(line)
                paths |= {self.folder / name} if kind == self.kind else set()
        return paths

    def claim(self, paths: Iterable[Path]) -> None:
        """Refuse if writing these would lose anything. Call it before the work, so that the refusal is quick."""
        taken = [path for path in paths if os.path.lexists(path)]
        if folders := [path for path in taken if path.is_dir()]:
            raise UnitaxError(f"{folders[0]} is a folder, and a file must go there. Choose another --out.")
        if foreign := [path for path in taken if not self.force and not self.is_own(path)]:
            raise UnitaxError(
                f"'{self.kind}' would replace what it did not write, or what was changed since: "
                f"{join_names(foreign, 3)}. Choose another --out, or pass --force to replace it."
            )

    @contextmanager
    def replacing(self, path: Path, durable: bool = True) -> Iterator[Path]:
        """Yields a temporary name that becomes `path` once the block succeeds."""
        self.claim([path])
        with replacing(path, durable) as temporary:
            yield temporary
            # The entry comes before the file, so that a kill between the two leaves nothing that looks foreign.
            if (entry := self._entry(path, temporary)) not in self._written:
                with open(self._ledger, "a") as ledger:
                    ledger.write(f"{entry}\n")
                self._written.add(entry)

    def write(self, path: Path, content: str | bytes, durable: bool = True) -> None:
        with self.replacing(path, durable) as temporary:
            temporary.write_bytes(as_bytes(content))

    def _entry(self, path: Path, content: Path) -> str:
        with open(content, "rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return json.dumps([self.kind, path.relative_to(self.folder).as_posix(), checksum])


def claim_file(path: Path, kind: str, force: bool = False) -> Outputs:
    """For a command that writes a single file: refuse now, or return what writes it later."""
    outputs = Outputs(path.parent, kind, force)
    outputs.claim([path])
    return outputs
