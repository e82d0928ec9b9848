"""Write examples/tutorial.ipynb from docs/tutorial.md. Run it after you edit that page."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "examples/tutorial.ipynb"


def notebook():
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    page = re.sub(r"^!\[.*\n\n", "", page, flags=re.M)  # The notebook draws its own figures.
    page = re.sub(r"\]\((?!http|\.\./)", "](../docs/", page)
    cells = []
    for number, text in enumerate(re.split(r"^```python\n(.*?)^```\n", page, flags=re.S | re.M)):
        if lines := text.strip().splitlines(keepends=True):
            code = {"cell_type": "code", "execution_count": None, "outputs": []}
            kind = code if number % 2 else {"cell_type": "markdown"}
            cells.append(kind | {"id": f"cell-{number}", "metadata": {}, "source": lines})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


if __name__ == "__main__":
    NOTEBOOK.write_text(json.dumps(notebook(), indent=1) + "\n", "utf-8")
