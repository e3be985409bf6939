# No channel serves dnamamba yet: build packaging/conda first.
channels:
  - local
  - conda-forge
dependencies:
  - dnamamba=0.2.0
