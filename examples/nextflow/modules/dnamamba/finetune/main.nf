process DNAMAMBA_FINETUNE {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(sheet), path(genomes), path(table)
    path model, stageAs: 'input_model'

    output:
    tuple val(meta), path("${prefix}"), emit: model
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: "${meta.id}"
    def model_arg = model ? "--model ${model}" : ''
    def data = table ? "--table ${table}" : "--samples ${sheet}"
    """
    dnamamba finetune ${data} ${model_arg} --output ${prefix} --threads ${task.cpus} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    mkdir ${prefix}
    touch ${prefix}/dnamamba.json
    """
}
