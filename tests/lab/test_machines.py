"""Full disks, read-only installs, Macs, and as much of Windows as can be simulated."""

import errno
import io
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from emcom.metrics.io.atomic import atomic_path, write_text, writing_to


def python(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], text=True, **options)


@pytest.fixture
def command(monkeypatch):
    """Let `emcom list` run a function instead."""
    return lambda run: monkeypatch.setattr("emcom.lab.commands.list.run", lambda args: run())


@pytest.mark.parametrize("code, cause", [(errno.ENOSPC, "disk is full"), (errno.EDQUOT, "quota")])
def test_a_write_without_room_names_its_file_and_keeps_the_old_one(
    emcom, command, tmp_path, code, cause
):
    def write():
        with atomic_path(tmp_path / "table.csv") as scratch:
            scratch.write_text("new")
            raise OSError(code, os.strerror(code))

    write_text(tmp_path / "table.csv", "old")
    command(write)
    assert emcom("list").refused(f"{tmp_path / 'table.csv'}: ", cause, "free some space")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_to_a_full_disk_is_one_line(unbuffered):
    options = {"stderr": subprocess.PIPE, "env": os.environ | {"PYTHONUNBUFFERED": unbuffered}}
    with open("/dev/full", "w") as full:
        done = python("-m", "emcom.lab", "list", stdout=full, **options)
    assert done.returncode == 2
    assert done.stderr.startswith("emcom: error: standard output: the disk is full; free")
    assert done.stderr.count("\n") == 1


def test_a_folder_copied_to_a_full_disk_is_one_line(emcom, command, tmp_path):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def copy():
        with writing_to("copy"):
            shutil.copytree(Path(__file__).parent, "copy", copy_function=fill)

    command(copy)
    assert emcom("list").refused("error: copy: the disk is full")


FULL_BOARD = """
import errno, sys, threading
from tensorboard.summary.writer.record_writer import RecordWriter
from emcom.lab.cli import main

def fill(*_):
    raise OSError(errno.ENOSPC, "No space left on device")

RecordWriter.write = fill
code = main("train --env RefGame-v0 --steps 2 --out run".split())
for thread in threading.enumerate()[1:]:
    thread.join(1)
sys.exit(code)
"""


def test_tensorboards_thread_adds_no_traceback_to_a_full_disk(tmp_path):
    done = python("-c", FULL_BOARD, cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "emcom: error: run: the disk is full" in done.stderr


def test_lack_of_memory_is_one_line(emcom, command):
    command(lambda: bytearray(2**60))
    assert emcom("list").refused("out of memory")


def test_errors_and_warnings_pass_no_escape_codes_on(emcom, command):
    def run():
        warnings.warn("about \x1b]0;title\x07", stacklevel=1)
        raise FileNotFoundError(errno.ENOENT, "No such file", "\x1b[2J\x9b猫\u202e.csv")

    command(run)
    assert emcom("list").err.splitlines() == [
        r"emcom: warning: about \x1b]0;title\x07",
        r"emcom: error: \x1b[2J\x9b猫\u202e.csv: No such file",
    ]


def test_a_cp1252_console_gets_what_it_cannot_show_spelled_out(command, monkeypatch):
    from emcom.lab.cli import main

    console = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="")
    monkeypatch.setattr(sys, "stdout", console)
    command(lambda: print("é猫"))
    assert main(["list"]) == 0
    assert console.buffer.getvalue() == b"\xe9\\u732b\n"


@pytest.mark.parametrize("refusals", [3, 1000])
def test_replacing_a_file_that_windows_has_open(tmp_path, monkeypatch, refusals):
    path, tries, replace = tmp_path / "results.csv", [], Path.replace
    write_text(path, "old")

    def refuse(source, target):
        tries.append(target)
        if len(tries) > refusals:
            return replace(source, target)
        error = PermissionError(errno.EACCES, "Access is denied", str(source))
        error.winerror = 5
        raise error

    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    if refusals == 3:
        write_text(path, "new")
    else:
        with pytest.raises(PermissionError, match=r"open in another program.*results\.csv'"):
            write_text(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new" if refusals == 3 else "old"]


def test_mps_is_used_only_when_asked_for(monkeypatch):
    from emcom.agents.tensors.devices import pick_device

    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert [pick_device("auto"), pick_device("mps")] == ["cpu", "mps"]
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert pick_device("auto") == "cuda"


KERNEL = """
import errno, sys, numba.core.caching as caching

def fail(*_):
    raise OSError(getattr(errno, sys.argv[1]), "")

if sys.argv[1] == "EROFS":
    caching.tempfile.TemporaryFile = lambda dir: fail()
if sys.argv[1] == "ENOSPC":
    caching.IndexDataCacheFile.save = fail
from mine import tanh
print(round(tanh(0.5), 4))
"""


@pytest.mark.parametrize("trouble", ["EROFS", "ENOSPC", "none"])
def test_kernels_compile_whether_or_not_they_can_be_cached(tmp_path, trouble):
    (tmp_path / "mine.py").write_text(
        "import math\nfrom emcom.agents.engines.compiled.arithmetic import kernel\n"
        "@kernel\ndef tanh(x):\n    return math.tanh(x)\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = python("-c", KERNEL, trouble, env=environment, cwd=tmp_path, capture_output=True)
    assert done.stdout == "0.4621\n", done.stderr
    assert done.stderr.count("set NUMBA_CACHE_DIR") == (trouble == "EROFS")
    assert any(tmp_path.rglob("*.nbc")) == (trouble == "none")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as a bad argument")
def test_a_reader_that_leaves_early_is_no_error(unbuffered):
    options = {"stderr": subprocess.PIPE, "env": os.environ | {"PYTHONUNBUFFERED": unbuffered}}
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        done = python("-m", "emcom.lab", "list", stdout=pipe, **options)
    assert (done.returncode, done.stderr) == (0, "")
