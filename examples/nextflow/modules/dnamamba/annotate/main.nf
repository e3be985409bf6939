process DNAMAMBA_ANNOTATE {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(sequences, stageAs: 'sequences/*')
    path model, stageAs: 'input_model'

    output:
    tuple val(meta), path("${prefix}.${suffix}"), emit: annotation
    tuple val(meta), path("*.sites.bed"), emit: sites, optional: true
    tuple val(meta), path("*.bw"), emit: tracks, optional: true
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: "${meta.id}"
    def model_arg = model ? "--model ${model}" : ''
    suffix = task.ext.suffix ?: 'gff3'
    """
    dnamamba annotate ${sequences} ${model_arg} --output ${prefix}.${suffix} --threads ${task.cpus} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    suffix = task.ext.suffix ?: 'gff3'
    """
    touch ${prefix}.${suffix}
    """
}
