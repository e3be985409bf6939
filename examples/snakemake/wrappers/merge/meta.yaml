name: dnamamba merge
description: Join the tables, reports or VCFs of a run's shards.
input:
  - One file from each shard, in any order
output:
  - The whole
params:
  - extra: Any other options
