"""What the speakers of the World Color Survey called each chip."""

import gzip
import lzma
import zlib
from http.client import HTTPException
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import numpy as np

from emcom import metrics
from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import write_text

from ...cache import cache_dir
from .chips import color_chips

if TYPE_CHECKING:  # Making an environment should not wait for pandas.
    import pandas as pd

WCS_URL = "https://www1.icsi.berkeley.edu/wcs/data/20021219/txt/term.txt"
TERMS_FILE = "term.txt"
FEWEST_NAMINGS = 5
MAX_BYTES = 100_000_000
_OPENERS: dict[str, Any] = {".xz": lzma.open, ".gz": gzip.open}
_NUMBERED = ["language", "speaker", "chip"]
_LAYOUT = "term.txt has no header, and the columns language, speaker, chip and term"
_NO_ANSWER = ["*", ""]


def survey_folder() -> Path:
    return cache_dir() / "wcs"


def wcs_namings(source: str | PathLike[str] | None = None) -> "dict[int, pd.DataFrame]":
    """For each language, how often each chip (a row) was called by each term (a column).

    A language is left out if it has fewer than five answers for some chip.

    Args:
        source: the survey's term.txt, or its folder; by default where `emcom data wcs` put it.
    """
    return _namings(read_answers(Path(source or survey_folder())))


def store_survey(source: Path | str, folder: Path) -> tuple[Path, int, int]:
    """Check a file or a download, and keep it. Returns where, its languages, and those complete."""
    if isinstance(source, Path):
        answers = read_answers(source)
    else:
        with TemporaryDirectory() as scratch:
            answers = read_answers(_download(source, Path(scratch)), source)
    complete = len(_namings(answers))
    text = answers.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    target = folder / TERMS_FILE
    if target.exists() and not read_answers(target).equals(answers):
        raise InputError(f"{target} holds other answers; move it away, or choose another --out")
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_text(target, text)
    return target, answers["language"].nunique(), complete


def read_answers(path: Path, title: str = "") -> "pd.DataFrame":
    """A row for each line. `title` stands for the path in an error."""
    names = [TERMS_FILE + suffix for suffix in ("", *_OPENERS)]
    files = [path / name for name in names] if path.is_dir() else [path]
    if not (found := next((file for file in files if file.is_file()), None)):
        raise InputError(f"there is no {TERMS_FILE} at {path}; `emcom data wcs` fetches it")
    with TemporaryDirectory() as scratch:
        try:
            plain = _unpacked(found, Path(scratch))
            return _checked(metrics.read_table(plain, header=False, literal=True))
        except InputError as error:
            reason = str(error).removeprefix(f"{Path(scratch, found.stem)}: ")
            raise InputError(f"{title or found}: {reason.removeprefix(f'{found}: ')}") from None


def _checked(table: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    if table.shape[1] != len(_NUMBERED) + 1:
        raise InputError(f"it has {table.shape[1]} columns; {_LAYOUT}")
    answers = table.set_axis([*_NUMBERED, "term"], axis=1)
    answers.attrs = {}
    for name in _NUMBERED:
        numbers = pd.to_numeric(answers[name], errors="coerce")
        most = len(color_chips().names) if name == "chip" else 1e9
        if (is_wrong := ~(numbers.between(1, most) & (numbers % 1 == 0))).any():
            line = is_wrong.idxmax()
            raise InputError(
                f"{table.index.name} {line} has {str(answers[name][line])[:40]!r}, which is no "
                f"{name}'s number; {_LAYOUT}"
            )
        answers[name] = numbers.astype(np.int64)
    terms = answers["term"].fillna("").astype(str).str.strip()
    return answers.assign(term=terms).reset_index(drop=True)


def _namings(answers: "pd.DataFrame") -> "dict[int, pd.DataFrame]":
    import pandas as pd

    from emcom.metrics.io.doubts import loosely

    names, found = color_chips().names, {}
    said = answers[~answers["term"].isin(_NO_ANSWER)]
    for language in np.unique(said["language"]).tolist():
        own = said[said["language"] == language]
        # No language of the survey has two terms that differ only in case or in a full stop.
        spellings = {term: loosely(term) for term in own["term"].value_counts().index}
        usual = {key: term for term, key in reversed(spellings.items())}
        codes, terms = pd.factorize(own["term"].map(spellings).map(usual), sort=True)
        counts = np.zeros((len(names), len(terms)), np.int64)
        np.add.at(counts, (own["chip"].to_numpy() - 1, codes), 1)
        if counts.sum(axis=1).min() >= FEWEST_NAMINGS:
            found[language] = pd.DataFrame(counts, names, terms)
    if not found:
        raise InputError(f"no language has {FEWEST_NAMINGS} answers for every chip; {_LAYOUT}")
    return found


def _unpacked(file: Path, scratch: Path) -> Path:
    opener = _OPENERS.get(file.suffix.lower())
    try:
        with (opener or open)(file, "rb") as content:
            return _copied(content, scratch / file.stem) if opener else _within_limit(file)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"it cannot be read ({error}); fetch it again") from None


def _download(url: str, scratch: Path) -> Path:
    suffix = Path(urlsplit(url).path).suffix
    try:
        with urlopen(Request(url, headers={"User-Agent": "emcom"}), timeout=60) as response:
            file = _copied(response, scratch / f"term{suffix}")
            if (due := response.headers["Content-Length"]) and file.stat().st_size < int(due):
                raise ConnectionError("the connection closed early")
            return file
    except InputError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"cannot download {url} ({error}); try again, or give your own copy with --from"
        ) from None


def _copied(content: IO[bytes], file: Path) -> Path:
    file.write_bytes(content.read(MAX_BYTES + 1))
    return _within_limit(file)


def _within_limit(file: Path) -> Path:
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"it has over {MAX_BYTES:,} bytes, and the survey's file has about 11 MB")
    return file
