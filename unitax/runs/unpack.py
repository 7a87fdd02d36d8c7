"""Opening a pack, which may come from a stranger: only a run's own files, of a bounded size, into the cache."""

import hashlib
import re
import shutil
import zlib
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from unitax.core.errors import UnitaxError
from unitax.core.files import cache_folder
from unitax.core.progress import Progress

_MEMBER = re.compile(
    r"README\.md|run\.json|frames\.txt|taxonomy\.(json|yaml)|model\.safetensors"
    r"|cards/[^./\\][^/\\]*\.yaml|scores/[^./\\][^/\\]*\.(json|npz)"
)
_MOST_FILES = 10_000
# Weights hardly shrink in a zip, so what a true pack holds beyond a few times its own size is its tables.
_MOST_GROWTH, _MOST_TABLE_BYTES = 4, 200_000_000
_MOST_COUNT_BYTES = 1_000_000_000  # of one score's arrays, which are a zip within the zip


def is_pack(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def packs_in(folder: Path, progress: Progress) -> list[Path]:
    """Without its other zips, such as submissions."""
    packs = []
    for path in filter(is_pack, folder.glob("[!.]*")):
        try:
            with ZipFile(path) as archive:
                packs += [path] if "run.json" in archive.namelist() else []
        except (BadZipFile, OSError) as error:
            progress.notice(f"{path} is left out: it cannot be read ({error}). Was it copied whole?")
    return packs


def unpacked(pack: Path) -> Path:
    """The folder in the cache that holds the pack's run. It is named after the content, and so is made once."""
    try:
        with open(pack, "rb") as file:
            folder = cache_folder() / "packs" / hashlib.file_digest(file, "sha256").hexdigest()[:32] / pack.name
            if not (folder / "run.json").is_file():
                with ZipFile(file) as archive:
                    _check(pack, archive)
                    _extract(archive, folder)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise UnitaxError(f"{pack} is damaged, or is no pack ({error}). Was it copied whole?") from error
    except OSError as error:
        raise UnitaxError(
            f"Cannot unpack {pack} into {cache_folder()}: {error.strerror}. UNITAX_CACHE names another folder."
        ) from error
    return folder


def _check(pack: Path, archive: ZipFile) -> None:
    """Sizes can be taken from the list of members, because `zipfile` reads no further than that says."""
    members, remedy = archive.infolist(), "A pack is what 'unitax pack RUN --out FILE.zip' writes."
    for member in members:
        if not _MEMBER.fullmatch(member.filename) or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise UnitaxError(f"{pack} is not a pack: it holds '{member.filename}'. {remedy}")
    if not {"run.json", "model.safetensors"} <= set(archive.namelist()):
        raise UnitaxError(f"{pack} is not a pack: it holds no model. {remedy}")
    size = sum(member.file_size for member in members)
    if len(members) > _MOST_FILES or size > _MOST_GROWTH * pack.stat().st_size + _MOST_TABLE_BYTES:
        raise UnitaxError(f"{pack} would unpack to {len(members):,} files of {size:,} bytes, too much for a pack.")
    for member in (member for member in members if member.filename.endswith(".npz")):
        with archive.open(member) as file, ZipFile(BytesIO(file.read(member.file_size))) as counts:
            if sum(array.file_size for array in counts.infolist()) > _MOST_COUNT_BYTES:
                raise UnitaxError(f"{member.filename} in {pack} would unpack to too much for a score.")


def _extract(archive: ZipFile, folder: Path) -> None:
    """The folder appears whole or not at all, also when several processes open one pack."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as temporary:
        archive.extractall(whole := Path(temporary) / "run")
        if folder.exists() and not (folder / "run.json").is_file():  # the cache was cleared halfway
            shutil.rmtree(folder)
        try:
            whole.rename(folder)
        except OSError:
            if not (folder / "run.json").is_file():
                raise
