# It repackages a tarball of `make dist`, whose kind is small, cpu or cuda:
#   KIND=cpu conda build -c conda-forge packaging/conda
{% set version = "0.2.0" %}
{% set kind = environ.get("KIND", "cuda") %}

package:
  name: dnamamba
  version: {{ version }}

source:
  url: ../../dist/dnamamba-{{ version }}-linux-x86_64-{{ kind }}.tar.gz

build:
  number: 0
  string: {{ kind }}_0
  skip: true  # [not linux64]
  script: cp -a bin include lib share "$PREFIX"
  # It brings its own libraries, and finds them by a relative path.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  missing_dso_whitelist: ["*"]

requirements:
  run:
    - __glibc >=2.28

test:
  commands:
    - dnamamba --version
    - dnamamba classify "$PREFIX/share/doc/dnamamba/examples/reads.bam"

about:
  summary: Train and run long-context Mamba models on DNA
  license: MIT, and those of the bundled libraries
  license_file: share/doc/dnamamba/LICENSE
