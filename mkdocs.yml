site_name: dgse
site_description: Train and compare subclass ensembles (ECOC), and select features with PAM, on Dask
use_directory_urls: false

nav:
  - Home: index.md
  - recipes.md
  - From a table to a model:
      - choose.md
      - models.md
      - data.md
      - checks.md
      - text.md
      - large-tables.md
  - Comparing methods:
      - sweeps.md
      - results.md
      - methods.md
      - feature-selection.md
      - extending.md
  - Running it:
      - clusters.md
      - kubernetes.md
      - security.md
  - benchmarks.md
  - Reference:
      - reference/cli.md
      - reference/api.md
  - development.md
  - CHANGELOG.md

theme:
  name: material
  font: false # The site fetches nothing.
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight, toc.follow]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

exclude_docs: "*.py"
hooks: [docs/hooks.py]

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search:
      separator: '[\s\-,.:;=()\[\]"/]+' # So that "(ECOC)" and dgse.model.fit_model are found by their words.
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "!_runtime$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: true
            show_source: false
