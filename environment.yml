# Everything that a build from source needs, with no root. docs/install.md has the steps.
name: voxpace
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils # for Linux only
  - cxx-compiler
  - cmake>=3.25
  - ninja
  # The library
  - fmt
  - libhwy
  - tbb-devel
  - tsl_robin_map
  - zlib
  - zstd
  # The file formats and the command
  - cli11
  - isa-l
  - libjpeg-turbo
  - libpng
  - libtiff
  - nlohmann_json
  - pugixml
  # The Python package
  - numpy
  - pip
  - python>=3.10
