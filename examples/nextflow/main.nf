// From genomes and a sample sheet, both CSV, to calls and a MultiQC page:  nextflow run main.nf
include { DNAMAMBA_PRETRAIN } from './modules/dnamamba/pretrain'
include { DNAMAMBA_FINETUNE } from './modules/dnamamba/finetune'
include { DNAMAMBA_EVALUATE } from './modules/dnamamba/evaluate'
include { DNAMAMBA_CLASSIFY } from './modules/dnamamba/classify'
include { DNAMAMBA_MERGE } from './modules/dnamamba/merge'
include { MULTIQC } from './modules/multiqc'

def readSheet(sheet) {
    return sheet
        .splitCsv(header: true, strip: true, quote: '"')
        .collect { row -> row.collectEntries { key, cell -> [key.replace('\uFEFF', ''), cell == 'NA' ? '' : cell] } }
}

// resolveSibling would take a URL for a relative path.
def fileBeside(sheet, name) {
    def is_whole = name.startsWith('/') || name =~ /^[A-Za-z][A-Za-z0-9+.-]*:\/\//
    return file(is_whole ? name : sheet.resolveSibling(name), checkIfExists: true)
}

// A task sees its files in one folder, so its sheet names them without theirs.
def stagedSheet(rows) {
    def columns = rows[0].keySet().toList()
    def lines = rows.collect { row ->
        columns.collect { column -> column == 'file' && row.file ? file(row.file).name : row[column] ?: '' }.join('\t')
    }
    return ([columns.join('\t')] + lines).join('\n') + '\n'
}

workflow {
    def genome_sheet = file(params.genomes, checkIfExists: true)
    def sample_sheet = file(params.samples, checkIfExists: true)
    def shards = params.shards as int
    def classes = readSheet(genome_sheet)
    def genomes = classes.findAll { row -> row.file }.collect { row -> fileBeside(genome_sheet, row.file) }
    def samples = readSheet(sample_sheet).collect { row ->
        if (!(row.sample ==~ /[\w.-]+/) || !row.fastq_1 == !row.bam || (row.fastq_2 && !row.fastq_1)) {
            error("${sample_sheet}: '${row.sample}' needs a name without blanks, and fastq_1 or bam but not both")
        }
        def ignored = row.find { column, cell -> !(column in ['fastq_1', 'fastq_2', 'bam']) && cell ==~ /.*\.(f(ast)?[qa]|bam|cram)(\.gz)?/ }
        if (ignored) {
            error("${sample_sheet}: the column '${ignored.key}' holds reads; name it fastq_1, fastq_2 or bam")
        }
        def reads = [row.fastq_1, row.fastq_2, row.bam].findAll().collect { name -> fileBeside(sample_sheet, name) }
        [[id: row.sample, single_end: !row.fastq_2], reads]
    }
    if (samples.countBy { sample -> sample[0].id }.size() != samples.size()) {
        error("${sample_sheet}: give each sample one row; join its lanes first")
    }

    def labelled = channel
        .of(stagedSheet(classes))
        .collectFile(name: 'genomes.tsv')
        .map { sheet -> [[id: 'model'], sheet, genomes, []] }
    DNAMAMBA_PRETRAIN(channel.value([[id: 'pretrained'], genomes]), [])
    DNAMAMBA_FINETUNE(labelled, DNAMAMBA_PRETRAIN.out.model.map { _meta, folder -> folder })
    def model = DNAMAMBA_FINETUNE.out.model.map { _meta, folder -> folder }.first()
    DNAMAMBA_EVALUATE(labelled, model, [])

    def pieces = channel
        .fromList(samples)
        .flatMap { meta, reads -> (1..shards).collect { index -> [meta, reads, "${index}/${shards}".toString()] } }
    DNAMAMBA_CLASSIFY(pieces, model, [])

    // Sorted by the number in SAMPLE.I-of-N.ENDING.
    def gathered = DNAMAMBA_CLASSIFY.out.calls
        .map { meta, calls -> [[meta, 'tsv.gz'], calls] }
        .mix(DNAMAMBA_CLASSIFY.out.report.map { meta, report -> [[meta, 'report'], report] })
        .groupTuple(size: shards)
        .map { key, files -> [key[0], files.toSorted { piece -> (piece.name =~ /\.(\d+)-of-/)[-1][1] as int }, key[1]] }
    DNAMAMBA_MERGE(gathered)
    MULTIQC(DNAMAMBA_MERGE.out.merged.map { _meta, merged -> merged }.filter { merged -> merged.name.endsWith('.report') }.collect())

    channel
        .topic('versions')
        .map { _process, tool, version -> "${tool}: \"${version}\"" }
        .unique()
        .collectFile(name: 'versions.yml', storeDir: params.outdir, newLine: true, sort: true)
}
