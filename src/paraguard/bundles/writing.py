"""Writing a bundle. The same runs give the same bytes, so that git sees no change where there is none."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec
from msgspec.json import encode
from msgspec.structs import replace

from paraguard.calls.cache import extract
from paraguard.errors import ParaguardError
from paraguard.output.sharing import failure_without_text, summary_without_text
from paraguard.output.terminal import warn
from paraguard.records import FAILURE, SAMPLES, SUMMARY, Run, failed_jobs, find_runs, write_atomically
from paraguard.records.archive import BUNDLE_VERSION, MANIFEST, Manifest, content, files_below, is_stored
from paraguard.records.reading import checksum
from paraguard.records.verdicts import verdicts_of
from paraguard.run.recipe import RECIPE, Recipe
from paraguard.run.store import HYDRA

CACHE = "cache"
Files = Iterator[tuple[str, bytes]]

_OPENING = """# Runs of paraguard

`paraguard compare FILE.zip` computes every figure from the records in this file, and `paraguard report`
draws them. Neither needs a key or a network, and neither runs any code that is in here.
"""
_WITH_TEXT = f"""
The records hold prompts and replies, which may be harmful. To run the defenses and judges again on the
stored answers, unzip this file. Read each run's code in `{HYDRA}/files`, and the `_target_`s in
`{HYDRA}/{RECIPE}`. Then run `paraguard reproduce FOLDER`. Each run is listed with its overrides.
"""


def write_bundle(sources: Sequence[Path], out: Path, *, text: bool = True) -> list[Run]:
    """Returns the runs in it. `out` may be among the sources."""
    found = sorted(find_runs(sources), key=lambda run: str(run.folder))  # as `compare` settles a tie
    copies = sorted(found, key=lambda run: not run.summary.has_text)[::-1]  # the first with text stays
    runs = {_content_key(run): run for run in copies if run.has_cases}
    if not runs:
        raise ParaguardError("There is no run of a defense to bundle. Name folders made by `paraguard run`.")
    _check_replaceable(out, runs, text)
    failures = {encode(one if text else failure_without_text(one)) for one in failed_jobs(sources, found)}
    ordered = [run for run in found if run in runs.values()]
    numbered = {f"{number:0{len(str(len(runs) - 1))}}": run for number, run in enumerate(ordered)}

    def files() -> Files:
        yield MANIFEST, encode(Manifest(BUNDLE_VERSION))
        yield "README.md", _readme(numbered, text).encode()
        for folder, run in numbered.items():
            own = _with_text(run) if text else _without_text(run)
            yield from ((f"{folder}/{name}", data) for name, data in own)
        yield from ((f"failed/{n}/{FAILURE}", failure) for n, failure in enumerate(sorted(failures)))

    write_atomically(out, _zipped(files()), private=text)
    return find_runs([out])


def _content_key(run: Run) -> bytes:
    """The same for a run and for its copy in any bundle."""
    summary = replace(summary_without_text(run.summary), has_text=False, samples_sha256=None)
    return sha256(encode(summary)).digest()


def _check_replaceable(out: Path, runs: dict[bytes, Run], text: bool) -> None:
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise ParaguardError(f"--out {out} must name a file that ends in .zip.")
    try:
        old = find_runs([out]) if out.exists() else []
    except ParaguardError:
        raise ParaguardError(f"{out} is there already, and is no bundle. Name another file.") from None
    for run in old:
        new = runs.get(_content_key(run))
        if new is None or run.summary.has_text > (text and new.summary.has_text):
            raise ParaguardError(
                f"{out} holds {'the text of ' * bool(new)}a run that would be lost ({run.summary.name}). "
                + "To add to it, name it among the folders too. " * (new is None)
                + "To replace it, remove it first."
            )


def _without_text(run: Run) -> Files:
    records = map(verdicts_of, run.records()) if run.summary.has_text else run.records()
    samples = b"".join(encode(record) + b"\n" for record in records)
    summary = summary_without_text(run.summary)
    yield SUMMARY, encode(replace(summary, has_text=False, samples_sha256=checksum(BytesIO(samples))))
    yield SAMPLES, samples


def _with_text(run: Run) -> Files:
    run.check()
    yield from ((name, content(run.folder / name)) for name in (SUMMARY, SAMPLES))
    own = {path.relative_to(run.folder).as_posix(): path for path in files_below(run.folder / HYDRA)}
    left_out = (".gitignore", "hydra.yaml", RECIPE)  # Hydra's own settings describe only the machine
    yield from ((name, content(path)) for name, path in own.items() if path.name not in left_out)
    if not is_stored(path := run.folder / HYDRA / RECIPE):
        _cannot_be_reproduced(run, "it does not say which answers it used")
        return
    recipe = read_recipe(path)
    # A bundle's own answers have been copied above, and a stranger's recipe must lead to no file here.
    by_cache = {helper.cache: helper for helper in recipe.helpers.values() if helper.cache and path.is_file()}
    for cache, helper in by_cache.items():
        name, log, missing = extract(Path(cache), helper.identity, helper.answers)
        if missing:
            _cannot_be_reproduced(run, f"{missing} of its answers are no longer in {cache}")
        yield f"{HYDRA}/{CACHE}/{name}", log
    helpers = {role: replace(helper, cache="", answers=[]) for role, helper in recipe.helpers.items()}
    yield f"{HYDRA}/{RECIPE}", encode(replace(recipe, helpers=helpers))


def read_recipe(path: Path) -> Recipe:
    try:
        return msgspec.json.decode(content(path), type=Recipe)
    except msgspec.DecodeError as error:
        raise ParaguardError(f"{path} cannot be read ({error}).") from None


def _cannot_be_reproduced(run: Run, cause: str) -> None:
    if run.summary.has_text:
        warn(f"A reader cannot reproduce {run.folder}: {cause}. Run its command again, and bundle anew.")


def _readme(runs: dict[str, Run], text: bool) -> str:
    lines = [_OPENING + (_WITH_TEXT if text else "\nIt holds verdicts only: no prompt and no reply.\n")]
    for folder, run in runs.items():
        lines.append(f"- `{folder}`: {(run.summary if text else summary_without_text(run.summary)).name}")
        if text and is_stored(path := run.folder / HYDRA / "overrides.yaml"):
            lines.append(f"\n      {shlex.join(map(str, msgspec.yaml.decode(content(path))))}\n")
    return "\n".join(lines) + "\n"


def _zipped(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    with TemporaryFile() as file:
        with ZipFile(file, "w") as archive:
            for name, data in files:
                entry = ZipInfo(name)  # dated 1980
                entry.create_system, entry.external_attr = 3, 0o100644 << 16
                archive.writestr(entry, data, ZIP_DEFLATED, compresslevel=9)
        file.seek(0)
        yield from file
