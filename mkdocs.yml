site_name: emcom
site_description: A toolkit for research on emergent communication
strict: true
use_directory_urls: false  # So that the site opens from a folder, with no server.
exclude_docs: /site/*.py
site_dir: build/site

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [site/manual.css]

hooks: [docs/site/hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_labels: false
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: false
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

nav:
  - index.md
  - Start here:
      - tutorial.md
      - glossary.md
      - egg.md
  - Games:
      - games.md
      - photographs.md
      - tables.md
      - environments.md
  - Training:
      - runs.md
      - learners.md
      - paper-preset.md
      - populations.md
      - sweeps.md
      - extending.md
  - Analysis:
      - python.md
      - metrics.md
      - logs.md
      - people.md
      - comparing.md
      - reports.md
      - studies.md
  - Results:  # The pages that results/index.md links to follow by themselves.
      - results/index.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/lab.md
      - reference/agents.md
      - reference/envs.md
      - reference/metrics.md
      - formats.md
      - architecture.md
      - source/CHANGELOG.md
