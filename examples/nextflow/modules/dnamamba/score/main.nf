process DNAMAMBA_SCORE {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(sequences, stageAs: 'sequences/*'), path(variants, stageAs: 'variants/*'), val(shard)
    path model, stageAs: 'input_model'
    path reference, stageAs: 'reference/*'

    output:
    tuple val(meta), path("${prefix}.{tsv,vcf}.gz"), emit: scores
    tuple val(meta), path("*.{bw,bedgraph}"), emit: track, optional: true
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = (task.ext.prefix ?: "${meta.id}") + (shard ? ".${shard.replace('/', '-of-')}" : '')
    def model_arg = model ? "--model ${model}" : ''
    def reference_arg = reference ? "--reference ${reference}" : ''
    def variants_arg = variants ? "--variants ${variants}" : ''
    def shard_arg = shard ? "--shard ${shard}" : ''
    """
    dnamamba score ${sequences} ${variants_arg} ${shard_arg} ${model_arg} ${reference_arg} \\
        --output ${prefix}.${variants ? 'vcf' : 'tsv'}.gz --threads ${task.cpus} ${args}
    """

    stub:
    prefix = (task.ext.prefix ?: "${meta.id}") + (shard ? ".${shard.replace('/', '-of-')}" : '')
    """
    echo -n | gzip > ${prefix}.${variants ? 'vcf' : 'tsv'}.gz
    """
}
