process DNAMAMBA_EVALUATE {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(sheet), path(genomes), path(table)
    path model, stageAs: 'input_model'
    path reference, stageAs: 'reference/*'

    output:
    tuple val(meta), path("${prefix}.metrics.tsv"), emit: metrics
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: "${meta.id}"
    def model_arg = model ? "--model ${model}" : ''
    def reference_arg = reference ? "--reference ${reference}" : ''
    def data = table ? "--table ${table}" : sheet ? "--samples ${sheet}" : "${genomes}"
    """
    dnamamba evaluate ${data} ${model_arg} ${reference_arg} --output ${prefix}.metrics.tsv --threads ${task.cpus} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    touch ${prefix}.metrics.tsv
    """
}
