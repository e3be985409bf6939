name: dnamamba_annotate
description: Find genes, or give each base another model's labels.
keywords: [dna, language model, annotate]
tools:
  - dnamamba:
      description: Long-context Mamba models for DNA
      licence: [MIT]
input:
  - - meta: {type: map, description: "The sample, as [id: 'name', single_end: true]"}
    - sequences: {type: file, description: Sequence files}
  - model: {type: directory, description: "A model's folder, or [] for the bundled one"}
output:
  annotation:
    - - meta: {type: map, description: The sample}
      - "${prefix}.${suffix}": {type: file, description: "GFF3 of genes. For other models, set ext.suffix to bed or bedgraph"}
  sites:
    - - meta: {type: map, description: The sample}
      - "*.sites.bed": {type: file, description: "Sites, if ext.args has --sites NAME.sites.bed"}
  tracks:
    - - meta: {type: map, description: The sample}
      - "*.bw": {type: file, description: "Tracks, if ext.args has --tracks"}
topics:
  versions:
    - - ${task.process}: {type: string, description: The process}
      - dnamamba: {type: string, description: The tool}
      - dnamamba --version: {type: eval, description: Its version}
