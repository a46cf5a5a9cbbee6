# scripts/site builds the manual with this.
site_name: voxpace
site_description: From an image to a table of its objects, on CUDA, OpenCL and the CPU
site_dir: build/site
use_directory_urls: false # so that the pages open from disk too
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# A pattern stands for the pages that match it and are not listed elsewhere.
nav:
  - Home: index.md
  - Installing: install.md
  - Tutorials:
      - tutorials/nuclei.md
      - tutorials/atlas.md
      - tutorials/undo.md
      - tutorials/cuda-kernel.md
      - tutorials/pulse.md
      - tutorials/*.md
  - Guides:
      - Filter:
          - gaussian.md
          - features.md
          - morphology.md
          - median.md
      - Segment:
          - segment.md
          - threshold.md
          - components.md
          - filter-labels.md
          - distance.md
      - Measure:
          - labels.md
          - minmax.md
      - Other jobs:
          - flow.md
          - diff.md
          - gaussfit.md
      - Running it:
          - python.md
          - cpp.md
          - files.md
          - pacing.md
          - large-data.md
          - dask.md
          - platforms.md
  - Reference:
      - Python:
          - Overview: reference/python.md
          - reference/python/*.md
      - C++:
          - Overview: reference/cpp.md
          - reference/cpp/*.md
      - The command:
          - Overview: reference/command.md
          - reference/command/*.md
      - File formats:
          - Images: formats.md
          - Patches and histories: patch-format.md
  - Speed:
      - performance.md
      - Benchmarks:
          - benchmarks/gpu.md
          - benchmarks/cpu.md
          - benchmarks/dask.md
          - Pacing on CUDA: benchmarks/pacing-cuda.md
          - Pacing on OpenCL: benchmarks/pacing-opencl.md
          - benchmarks/*.md
  - Changelog: changelog.md
  - For contributors:
      - contributing.md
      - architecture.md
      - How the operations work:
          - internals/*.md

theme:
  name: material
  font: false # nothing is fetched from elsewhere
  logo: assets/logo.svg
  favicon: assets/logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark colours }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light colours }
extra_css: [assets/site.css]

markdown_extensions:
  - attr_list
  - md_in_html
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.inlinehilite
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that git hosts make.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

hooks: [scripts/site_hooks/hooks.py]
watch: [CHANGELOG.md, include, python/voxpace]
plugins:
  - search:
      separator: '[\s\-.,:()\[\]=/"]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [scripts/site_hooks/docstrings.py]
            docstring_section_style: list
            filters: ["!^_", "!^native$"]
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
