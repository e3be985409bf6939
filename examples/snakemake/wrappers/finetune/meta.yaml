name: dnamamba finetune
description: Train a model on genomes of known classes, on a table of labels, or on an annotation.
input:
  - samples: A sheet of class and file
  - taxonomy: NCBI's taxdump, for a sheet of file and taxid (optional)
  - genomes: The sheet's files, or with params.classes or labels for each base the genomes themselves
  - annotation: Instead of a sheet, GTF or GFF3 of the genomes' genes
  - labels: Instead, BED of intervals
  - signal: Instead, bigWig
  - table: Instead, sequences and labels
  - valid: A table to validate on (optional)
  - model: A model's folder (optional)
  - regions: BED of what to use (optional)
  - holdout: BED of what to validate on (optional)
  - reference: The FASTA behind a CRAM or a table of intervals (optional)
output:
  - The model's folder, as directory()
params:
  - classes: A name for each genome, where there is no sheet
  - extra: Any other options
