process DNAMAMBA_GENERATE {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(prompts, stageAs: 'prompts/*')
    path model, stageAs: 'input_model'

    output:
    tuple val(meta), path("${prefix}.fa.gz"), emit: fasta
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: "${meta.id}"
    def model_arg = model ? "--model ${model}" : ''
    """
    dnamamba generate ${prompts ?: ''} ${model_arg} --output ${prefix}.fa.gz --threads ${task.cpus} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    echo -n | gzip > ${prefix}.fa.gz
    """
}
