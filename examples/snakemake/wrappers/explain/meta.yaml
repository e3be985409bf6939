name: dnamamba explain
description: Change each base in turn, to show what a model's answer rests on.
input:
  - sequences: Sequence files
  - model: A model's folder (optional)
  - reference: The FASTA behind a CRAM or a table of intervals (optional)
output:
  - scores: NAME.npz. NAME.ohe.npz and NAME.index.tsv are written beside it
  - html: A page of sequence logos (optional)
params:
  - extra: Any other options
