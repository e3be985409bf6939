name: dnamamba_classify
description: Give each read, pair or contig a taxon.
keywords: [dna, language model, classify]
tools:
  - dnamamba:
      description: Long-context Mamba models for DNA
      licence: [MIT]
input:
  - - meta: {type: map, description: "The sample, as [id: 'name', single_end: true]"}
    - reads: {type: file, description: "One sample's FASTA, FASTQ, BAM or CRAM; two files of mates unless meta.single_end"}
    - shard: {type: string, description: "I/N, for one shard of the rows, or ''"}
  - model: {type: directory, description: "A model's folder, or [] for the bundled one"}
  - reference: {type: file, description: "The FASTA behind a CRAM or a table of intervals, or []"}
output:
  calls:
    - - meta: {type: map, description: The sample}
      - "${prefix}.tsv.gz": {type: file, description: "The table of calls"}
  report:
    - - meta: {type: map, description: The sample}
      - "${prefix}.report": {type: file, description: "A Kraken 2 report"}
  html:
    - - meta: {type: map, description: The sample}
      - "${prefix}.html": {type: file, description: "A page"}
  abundance:
    - - meta: {type: map, description: The sample}
      - "*.abundance": {type: file, description: "Each taxon's share, if ext.args has --abundance"}
  foreign:
    - - meta: {type: map, description: The sample}
      - "*.bed": {type: file, description: "Stretches of another organism, if ext.args has --foreign"}
  reads:
    - - meta: {type: map, description: The sample}
      - "*.{bam,fastq.gz}": {type: file, description: "Kept or tagged reads, if ext.args has --reads-out"}
topics:
  versions:
    - - ${task.process}: {type: string, description: The process}
      - dnamamba: {type: string, description: The tool}
      - dnamamba --version: {type: eval, description: Its version}
