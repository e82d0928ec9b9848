"""Fetch and unpack the CUB archive."""

import hashlib
import shutil
import tarfile
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from filelock import FileLock

from emcom.metrics.errors import InputError
from emcom.metrics.io.atomic import move_into_place, writing_to

from .cub import FOLDER, find_cub

CUB_URL = "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz"
CUB_MD5 = "97eceeb196236b17998738112f37df78"
_ATTEMPTS = 5

Progress = Callable[[int, int | None], None]


def download_cub(
    folder: Path, url: str = CUB_URL, md5: str = CUB_MD5, progress: Progress = lambda *_: None
) -> Path:
    """Put CUB_200_2011 in `folder`, and return its path. `progress` gets bytes done and due."""
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / FOLDER
    with writing_to(folder), FileLock(folder / f".{FOLDER}.lock"):
        if find_cub(target):
            return target
        if target.exists():
            raise InputError(f"{target} exists, but does not hold CUB; move it away")
        archive = folder / f"{FOLDER}.tgz.part"
        _fetch_with_retries(url, archive, progress)
        with archive.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if found.hexdigest() != md5.lower():
            archive.unlink()
            raise InputError(
                f"the download's md5 is {found.hexdigest()}, not {md5}, so it was deleted; "
                "run the command again"
            )
        _unpack(archive, target)
        archive.unlink()
    return target


def _fetch_with_retries(url: str, archive: Path, progress: Progress) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            return _fetch_rest(url, archive, progress)
        except (URLError, HTTPException, ConnectionError, TimeoutError) as error:
            if isinstance(error, HTTPError):
                if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return None  # Nothing is missing.
            elif attempt < _ATTEMPTS:
                continue
            raise InputError(
                f"cannot download {url} ({error}); run the command again to go on from here"
            ) from None


def _fetch_rest(url: str, archive: Path, progress: Progress) -> None:
    done = archive.stat().st_size if archive.exists() else 0
    headers = {"User-Agent": "emcom"} | ({"Range": f"bytes={done}-"} if done else {})
    with urlopen(Request(url, headers=headers), timeout=60) as response:
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            done = 0
        length = response.headers["Content-Length"]
        total = done + int(length) if length else None
        with archive.open("ab" if done else "wb") as file:
            while chunk := response.read(2**16):
                done += file.write(chunk)
                progress(done, total)
    if total is not None and done < total:
        raise ConnectionError(f"the connection closed after {done:,} of {total:,} bytes")


def _unpack(archive: Path, target: Path) -> None:
    """Unpack beside `target` and then rename, so that a half-unpacked set is never used."""
    scratch = target.with_name(f".{FOLDER}.unpacking")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        with tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")  # Refuses paths and links that lead outside.
        if not find_cub(scratch / FOLDER):
            raise tarfile.TarError(f"it holds no {FOLDER}/images.txt")
        move_into_place(scratch / FOLDER, target)
    except tarfile.TarError as error:
        raise InputError(f"cannot unpack {archive}: {error}; check the address") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
