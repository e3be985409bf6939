name: dnamamba_explain
description: Change each base in turn, to show what a model's answer rests on.
keywords: [dna, language model, explain]
tools:
  - dnamamba:
      description: Long-context Mamba models for DNA
      licence: [MIT]
input:
  - - meta: {type: map, description: "The sample, as [id: 'name', single_end: true]"}
    - sequences: {type: file, description: Sequence files}
  - model: {type: directory, description: "A model's folder, or [] for the bundled one"}
output:
  scores:
    - - meta: {type: map, description: The sample}
      - "${prefix}.npz": {type: file, description: "The scores"}
  one_hot:
    - - meta: {type: map, description: The sample}
      - "${prefix}.ohe.npz": {type: file, description: "The sequences, one-hot"}
  rows:
    - - meta: {type: map, description: The sample}
      - "${prefix}.index.tsv": {type: file, description: "What each row is"}
  html:
    - - meta: {type: map, description: The sample}
      - "${prefix}.html": {type: file, description: "Sequence logos"}
topics:
  versions:
    - - ${task.process}: {type: string, description: The process}
      - dnamamba: {type: string, description: The tool}
      - dnamamba --version: {type: eval, description: Its version}
