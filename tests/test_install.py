"""Install emcom away from the checkout, and use it from there."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

PACKAGES = ["agents", "envs", "lab", "metrics"]


@pytest.fixture(scope="module")
def source(root, tmp_path_factory):
    """A repository of its own, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(
            root / package, folder / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "test"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", *map(str, words), "-q", "--no-deps"], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_trains(origin, source, tmp_path):
    requirement = f"git+{source.as_uri()}"
    if origin == "wheel":
        pip("wheel", requirement, "-w", tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
        files = [f for package in PACKAGES for f in (source / package).rglob("*") if f.is_file()]
        expected = {f"emcom/{file.relative_to(source).as_posix()}" for file in files}
        assert expected <= set(zipfile.ZipFile(requirement).namelist())
    pip("install", requirement, "--target", tmp_path / "site")

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert str(tmp_path) in run(sys.executable, "-c", "import emcom.lab; print(emcom.lab.__file__)")
    run(
        tmp_path / "site/bin/emcom", "train", "--env", "RefGame-v0", "--steps", "20", "--out", "run"
    )
    assert (tmp_path / "run/summary.json").exists()


def test_train_py_is_emcom_train(root):
    shown = subprocess.check_output([sys.executable, root / "train.py", "--help"], text=True)
    assert shown.startswith("usage: emcom train")
