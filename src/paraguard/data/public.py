"""Other people's published files: downloaded on first use, checked against their hashes and cached."""

import csv
import hashlib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs

from paraguard.errors import ParaguardError

TIMEOUT_SECONDS = 30


class Published(NamedTuple):
    sha256: str
    url: str


@cache
def registry() -> dict[str, Published]:
    lines = Path(__file__).with_name("public.tsv").read_text(encoding="utf-8").splitlines()
    return {
        row["path"]: Published(row["sha256"], row["url"]) for row in csv.DictReader(lines, delimiter="\t")
    }


def fetch(relative_path: str) -> Path:
    """The file on this disk. With PARAGUARD_DATA set it is read from that folder, which is never written."""
    published = registry()[relative_path]
    folder = os.environ.get("PARAGUARD_DATA")
    path = (Path(folder).expanduser() if folder else _cache_folder()) / relative_path
    if fault := _fault(path, published):
        if folder:
            raise ParaguardError(
                f"{path} {fault}. Save {published.url} there, or unset PARAGUARD_DATA to have it downloaded."
            )
        _download(published, path)
    return path


def _cache_folder() -> Path:
    return platformdirs.user_cache_path("paraguard") / "data"


def _fault(path: Path, published: Published) -> str | None:
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return None if digest == published.sha256 else f"is not the published file (sha256 {published.sha256})"


def _download(published: Published, path: Path) -> None:
    import pooch

    # pooch checks a temporary file and then renames it, so no kill or second run leaves half a file.
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16)
    try:
        pooch.retrieve(published.url, published.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise ParaguardError(
            f"Could not download {published.url} ({_cause(error)}). Try again, or get the file another way "
            f"and save it as {path} (sha256 {published.sha256})."
        ) from None


def _cause(error: OSError | ValueError) -> str:
    if not isinstance(error, OSError):
        return "what came is not the published file"
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code}"
    return error.strerror or "the connection failed"
