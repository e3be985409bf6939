name: dnamamba_score
description: Give the likelihood of records or bases, or the effect of variants.
keywords: [dna, language model, score]
tools:
  - dnamamba:
      description: Long-context Mamba models for DNA
      licence: [MIT]
input:
  - - meta: {type: map, description: "The sample, as [id: 'name', single_end: true]"}
    - sequences: {type: file, description: "Sequence files, or the variants' reference"}
    - variants: {type: file, description: "VCF or BCF, or []"}
    - shard: {type: string, description: "I/N, for one shard of the rows, or ''"}
  - model: {type: directory, description: "A model's folder, or [] for the bundled one"}
  - reference: {type: file, description: "The FASTA behind a CRAM or a table of intervals, or []"}
output:
  scores:
    - - meta: {type: map, description: The sample}
      - "${prefix}.{tsv,vcf}.gz": {type: file, description: "The table, or the annotated VCF"}
  track:
    - - meta: {type: map, description: The sample}
      - "*.{bw,bedgraph}": {type: file, description: "A track, if ext.args has --track"}
topics:
  versions:
    - - ${task.process}: {type: string, description: The process}
      - dnamamba: {type: string, description: The tool}
      - dnamamba --version: {type: eval, description: Its version}
