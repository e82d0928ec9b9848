"""Sphinx's settings. The site needs no network, so it also works from its folder."""

from typing import Any

from docutils import nodes

project = html_title = "emcom"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]

html_theme = "furo"
html_static_path, html_css_files = ["static"], ["tables.css"]
html_show_copyright = html_copy_source = False
myst_heading_anchors = 3
smartquotes = False  # They would join the dashes of a flag.
copybutton_prompt_text, copybutton_prompt_is_regexp = r"\w*\$ ", True

default_role = "code"
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "exclude-members": "model_config, model_post_init",
}


def _link_figures_to_their_files(app: Any, tree: nodes.document) -> None:
    """Sphinx does that for any image that has been given a size."""
    for image in tree.findall(nodes.image):
        image["scale"] = 100


def setup(app: Any) -> None:
    app.connect("doctree-read", _link_figures_to_their_files)
