name: dnamamba classify
description: Give each read, pair or contig a taxon.
input:
  - reads: One sample's FASTA, FASTQ, BAM or CRAM files
  - model: A model's folder (optional)
  - reference: The FASTA behind a CRAM or a table of intervals (optional)
output:
  - calls: The table; .gz and .zst compress
  - report: A Kraken 2 report (optional)
  - html: A page (optional)
  - abundance: Each taxon's share of the bases (optional)
  - foreign: BED of the stretches that are of another organism (optional)
  - reads_out: Kept or tagged reads (optional)
  - reads_out2: Their second mates (optional)
  - singles_out: With reads_out2, the reads without a mate (optional)
params:
  - paired: True if the two files hold mates
  - shard: I/N, for one shard of the rows (optional)
  - extra: Any other options
