process DNAMAMBA_CLASSIFY {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(reads, stageAs: 'reads/*'), val(shard)
    path model, stageAs: 'input_model'
    path reference, stageAs: 'reference/*'

    output:
    tuple val(meta), path("${prefix}.tsv.gz"), emit: calls
    tuple val(meta), path("${prefix}.report"), emit: report
    tuple val(meta), path("${prefix}.html"), emit: html
    tuple val(meta), path("*.abundance"), emit: abundance, optional: true
    tuple val(meta), path("*.bed"), emit: foreign, optional: true
    tuple val(meta), path("*.{bam,fastq.gz}"), emit: reads, optional: true
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = (task.ext.prefix ?: "${meta.id}") + (shard ? ".${shard.replace('/', '-of-')}" : '')
    def model_arg = model ? "--model ${model}" : ''
    def reference_arg = reference ? "--reference ${reference}" : ''
    def shard_arg = shard ? "--shard ${shard}" : ''
    def paired = !meta.single_end && reads instanceof List && reads.size() == 2 ? '--paired' : ''
    """
    dnamamba classify ${reads} ${paired} ${shard_arg} ${model_arg} ${reference_arg} \\
        --output ${prefix}.tsv.gz --report ${prefix}.report --html ${prefix}.html --threads ${task.cpus} ${args}
    """

    stub:
    prefix = (task.ext.prefix ?: "${meta.id}") + (shard ? ".${shard.replace('/', '-of-')}" : '')
    """
    echo -n | gzip > ${prefix}.tsv.gz
    touch ${prefix}.report
    touch ${prefix}.html
    """
}
