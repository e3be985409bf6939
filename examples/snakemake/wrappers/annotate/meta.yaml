name: dnamamba annotate
description: Find genes, or give each base another model's labels.
input:
  - sequences: Sequence files
  - model: A model's folder (optional)
  - reference: The FASTA behind a CRAM or a table of intervals (optional)
output:
  - annotation: GFF3 of genes, or for other models BED or a track
  - sites: BED of splice sites, start and stop codons (optional)
params:
  - extra: Any other options
