"""MkDocs hooks: add the README, the reference and the linked source files to the pages in docs/."""

import posixpath
import re
import runpy
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+")


def on_config(config):
    """List the pages of results in the order of their index."""
    (section,) = (entry["Results"] for entry in config.nav[1:] if "Results" in entry)
    linked = LINK.findall((DOCS / "results/index.md").read_text("utf-8"))
    pages = (posixpath.normpath(f"results/{link}") for link in linked)
    listed = str(config.nav)
    section += dict.fromkeys(p for p in pages if p.endswith(".md") and repr(p) not in listed)


def on_files(files, config):
    pages = runpy.run_path(str(DOCS / "site/reference.py"))["pages"]()
    pages["index.md"] = (ROOT / "README.md").read_text("utf-8")
    for page in [ROOT / "README.md", *DOCS.rglob("*.md")]:
        for link in LINK.findall(page.read_text("utf-8")):
            file = (page.parent / link).resolve()
            if file.is_file() and (place := _place(file)).startswith("source/"):
                pages[place] = _shown(file)
    for place, content in pages.items():
        files.append(File.generated(config, place, content=content))


def on_page_markdown(markdown, page, config, files):
    """Links are written for the repository, where they work too."""
    place = page.file.src_uri
    folder = ROOT if place == "index.md" else (DOCS / place).parent

    def moved(link):
        return posixpath.relpath(_place((folder / link[0]).resolve()), posixpath.dirname(place))

    if place.startswith("source/"):
        return markdown
    return LINK.sub(moved, markdown)


def _place(file):
    if file.is_relative_to(DOCS):
        return file.relative_to(DOCS).as_posix()
    name = file.relative_to(ROOT).as_posix()
    if name == "README.md":
        return "index.md"
    return f"source/{name}" if file.suffix in (".ipynb", ".md") else f"source/{name}.md"


def _shown(file):
    text = file.read_text("utf-8")
    if file.suffix in (".ipynb", ".md"):
        return text
    return f"# {file.relative_to(ROOT).as_posix()}\n\n````{file.suffix[1:]}\n{text}````\n"
