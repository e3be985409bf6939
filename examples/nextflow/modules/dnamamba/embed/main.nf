process DNAMAMBA_EMBED {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(sequences, stageAs: 'sequences/*'), path(regions), val(shard)
    path model, stageAs: 'input_model'
    path reference, stageAs: 'reference/*'

    output:
    tuple val(meta), path("${prefix}.npy"), emit: vectors
    tuple val(meta), path("${prefix}.index.tsv"), emit: index
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = (task.ext.prefix ?: "${meta.id}") + (shard ? ".${shard.replace('/', '-of-')}" : '')
    def model_arg = model ? "--model ${model}" : ''
    def reference_arg = reference ? "--reference ${reference}" : ''
    def regions_arg = regions ? "--regions ${regions}" : ''
    def shard_arg = shard ? "--shard ${shard}" : ''
    """
    dnamamba embed ${sequences} ${regions_arg} ${shard_arg} ${model_arg} ${reference_arg} --output ${prefix}.npy --threads ${task.cpus} ${args}
    """

    stub:
    prefix = (task.ext.prefix ?: "${meta.id}") + (shard ? ".${shard.replace('/', '-of-')}" : '')
    """
    touch ${prefix}.npy
    touch ${prefix}.index.tsv
    """
}
