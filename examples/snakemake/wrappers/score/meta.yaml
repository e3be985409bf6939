name: dnamamba score
description: Give the likelihood of records or bases, or the effect of variants.
input:
  - sequences: Sequence files, or the variants' reference
  - variants: VCF or BCF (optional)
  - model: A model's folder (optional)
  - reference: The FASTA behind a CRAM or a table of intervals (optional)
output:
  - scores: The table, or the VCF or BCF
  - track: bedGraph or bigWig (optional)
params:
  - shard: I/N, for one shard of the rows (optional)
  - extra: Any other options
