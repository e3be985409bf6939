name: dnamamba_merge
description: Join the tables, reports or VCFs of a run's shards.
keywords: [dna, language model, merge]
tools:
  - dnamamba:
      description: Long-context Mamba models for DNA
      licence: [MIT]
input:
  - - meta: {type: map, description: "The sample, as [id: 'name', single_end: true]"}
    - shards: {type: file, description: "One file from each shard, in any order"}
    - ending: {type: string, description: "Of the output's name, such as tsv.gz or report"}
output:
  merged:
    - - meta: {type: map, description: The sample}
      - "${prefix}.${ending}": {type: file, description: "The whole"}
topics:
  versions:
    - - ${task.process}: {type: string, description: The process}
      - dnamamba: {type: string, description: The tool}
      - dnamamba --version: {type: eval, description: Its version}
