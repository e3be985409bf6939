process DNAMAMBA_EXPLAIN {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(sequences, stageAs: 'sequences/*')
    path model, stageAs: 'input_model'

    output:
    tuple val(meta), path("${prefix}.npz"), emit: scores
    tuple val(meta), path("${prefix}.ohe.npz"), emit: one_hot
    tuple val(meta), path("${prefix}.index.tsv"), emit: rows
    tuple val(meta), path("${prefix}.html"), emit: html
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: "${meta.id}"
    def model_arg = model ? "--model ${model}" : ''
    """
    dnamamba explain ${sequences} ${model_arg} --output ${prefix}.npz --html ${prefix}.html --threads ${task.cpus} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch ${prefix}.npz ${prefix}.ohe.npz ${prefix}.index.tsv ${prefix}.html
    """
}
