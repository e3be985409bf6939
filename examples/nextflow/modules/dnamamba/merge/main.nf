process DNAMAMBA_MERGE {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container 'dnamamba:0.2.0'

    input:
    tuple val(meta), path(shards, stageAs: 'shards/*'), val(ending)

    output:
    tuple val(meta), path("${prefix}.${ending}"), emit: merged
    tuple val("${task.process}"), val('dnamamba'), eval('dnamamba --version'), topic: versions, emit: versions_dnamamba

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    dnamamba merge ${shards} --output ${prefix}.${ending} ${args}
    """

    stub:
    prefix = task.ext.prefix ?: "${meta.id}"
    """
    echo -n | ${ending.endsWith('.gz') ? 'gzip' : 'cat'} > ${prefix}.${ending}
    """
}
