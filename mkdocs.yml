site_name: napari-sambas
site_description: Drag a long axis across a tumour, get the measured 3D lesion

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [style.css]

hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Reading:
      - first-read.md
      - gestures.md
      - viewer.md
      - files.md
      - masks.md
      - pet.md
      - brain.md
      - organs.md
      - follow-up.md
      - finding.md
      - criteria.md
      - response.md
  - Research:
      - axes.md
      - cohorts.md
      - training.md
  - Look-up:
      - reference.md
      - api.md
      - options.md
      - case-format.md
  - How it works:
      - method.md
      - networks.md
      - model-card.md
      - benchmarks.md
      - speed.md
      - architecture.md
