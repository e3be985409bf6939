"""The module gives the commands' numbers."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pysam
import pytest
from conftest import EXAMPLES, OUTSIDE, PROJECT, assert_same_table, command, random_dna, read_table, write_fasta

import dnamamba

RECORDS = {"plain": random_dna(300, 1), "gaps": "NNacgu" + random_dna(90, 2) + "NRN", "blank": "NNNN", "empty": ""}


def flags(options):
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]


@pytest.mark.parametrize(
    "options", [{}, {"window": 128, "strand": "forward"}, {"pool": "last", "context": 64}, {"pool": "none", "layer": 2}]
)
def test_embed(base, options):
    command("embed", write_fasta("in.fa", RECORDS), "-o", "out.npy", *flags(options))
    for given in (RECORDS, "in.fa"):
        matrix, rows = base.embed(given, index=True, **options)
        assert matrix.dtype == np.float32
        np.testing.assert_array_equal(matrix, np.load("out.npy"))
        assert_same_table(rows, read_table(Path("out.index.tsv").read_text()))


def test_score(base):
    assert_same_table(base.score(RECORDS), read_table(command("score", write_fasta("in.fa", RECORDS))))


@pytest.mark.parametrize("options", [{}, {"probabilities": True, "confidence": 0.5}, {"window": 100, "step": 50}])
def test_classify(reads, options):
    calls = reads.classify(EXAMPLES / "reads.bam", **options)
    assert_same_table(calls, read_table(command("classify", EXAMPLES / "reads.bam", *flags(options))))
    assert pl.DataFrame(calls).shape == pd.DataFrame(calls).shape
    assert pl.DataFrame(calls).schema["taxid"] == pl.Int64


def test_mates_get_one_call(reads):
    files = [EXAMPLES / "data/water_1.fq.gz", EXAMPLES / "data/water_2.fq.gz"]
    assert_same_table(reads.classify(files, paired=True), read_table(command("classify", "--paired", *files)))
    assert len(reads.classify(files, paired=False)["id"]) == 120


def test_reads_in_memory_are_called_as_in_their_file(reads):
    with pysam.AlignmentFile(EXAMPLES / "reads.bam", check_sq=False) as bam:
        given = {read.query_name: read.query_sequence for read in bam}
    assert_same_table(reads.classify(given), read_table(command("classify", EXAMPLES / "reads.bam")))


def test_regression():
    folder, rows = PROJECT / "tests/format-1/aligned-regression", write_fasta("in.fa", {"a": random_dna(80, 1)})
    assert_same_table(dnamamba.load(folder).classify(rows), read_table(command("classify", "-m", folder, rows)))


def test_an_aligned_model_says_why_a_variants_window_does_not_fit():
    model = dnamamba.load(PROJECT / "tests/format-1/aligned-regression")
    with pytest.raises(ValueError, match="exactly 80 bases, and the variant at position 101 with its flanks has 79"):
        model.score_variants({"1": random_dna(100, 1) + "A" + random_dna(100, 2)}, [("1", 101, "A", "C")])


def test_generate(base):
    prompts = {"one": "GATTACA", "two": "CCCC"}
    fasta = command("generate", write_fasta("in.fa", prompts), "--length=40", "-n2", "--seed=3", "--top-k=3")
    assert base.generate(prompts, length=40, n=2, seed=3, top_k=3) == fasta.split()[1::2]
    assert base.generate(length=40) == command("generate", "--length=40").split()[1:]


def test_explain(genes):
    records = {"long": random_dna(30, 1), "short": "AAGGTANGT", "blank": "NN"}
    command("explain", write_fasta("in.fa", records), "--class=acceptor", "-o", "out.npz")
    scores, one_hot, rows = genes.explain(records, class_name="acceptor")
    np.testing.assert_array_equal(scores, np.load("out.npz")["arr_0"])
    np.testing.assert_array_equal(one_hot, np.load("out.ohe.npz")["arr_0"])
    assert_same_table(rows, read_table(Path("out.index.tsv").read_text()))


@pytest.mark.parametrize("name", ["@genes-v1", "@base-v2"])
def test_score_variants(name):
    genome = {"chr1": random_dna(200, 1) + "CAGGTAAGT" + random_dna(200, 2)}
    variants = [("chr1", 204, "G", "A,C,<DEL>"), ("1", 203, "gGT", "G"), ("chr1", 204, "T", "A"), ("X", 1, "A", "C")]
    lines = "".join(f"{chrom}\t{pos}\t.\t{ref}\t{alt}\t.\t.\t.\n" for chrom, pos, ref, alt in variants)
    Path("in.vcf").write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + lines)
    fasta = write_fasta("in.fa", genome)
    command("score", fasta, "--variants=in.vcf", "-m", name, "--flank=100", "--skip-mismatches", "-o", "out.vcf")
    with pysam.VariantFile("out.vcf") as vcf:
        fields = [field for field, about in vcf.header.info.items() if about.number == "A"]
        expected = [
            {"chrom": row.chrom, "pos": row.pos, "ref": row.ref.upper(), "alt": alt}
            | {field.removeprefix("DNAMAMBA_").lower(): row.info.get(field, [None] * 3)[i] for field in fields}
            for row in vcf
            for i, alt in enumerate(row.alts)
        ]
    model = dnamamba.load(name)
    table = pd.DataFrame(variants, columns=["#CHROM", "POS", "REF", "ALT"])
    for reference, given in (
        (fasta, "in.vcf"),
        (genome, variants),
        (genome, table),
        (fasta, pl.DataFrame(table.to_dict("list"))),
    ):
        scored = model.score_variants(reference, given, flank=100, skip_mismatches=True)
        assert_same_table(scored, pd.DataFrame(expected).replace(".", None))
    assert scored["reason"] == [None, None, "symbolic", None, "ref_mismatch", "unknown_contig"]
    with pytest.raises(ValueError, match="row 2: REF at chr1:204 is T, but the reference has G"):
        model.score_variants(genome, variants)


def test_sites_and_tracks(genes):
    records = {"a": "NN" + gzip.decompress((EXAMPLES / "data/alpha.fa.gz").read_bytes()).decode().split()[1][:3000]}
    records["donor"] = (EXAMPLES / "data/donor.fa").read_text().split()[1]
    command("annotate", write_fasta("in.fa", records), "--sites=sites.bed", "--confidence=0.001")
    bed = pd.read_csv("sites.bed", sep="\t", names=["id", "start", "end", "class", "probability", "strand"])
    sites = genes.annotate(records, sites=True, confidence=0.001)
    assert_same_table(sites | {"probability": np.round(1000 * sites["probability"])}, bed[list(sites)])

    tracks = genes.tracks(records)
    assert np.isnan(tracks["a"]["coding.plus"]).nonzero()[0].tolist() == [0, 1]
    donors = pd.DataFrame(sites).query("`class` == 'donor'")
    assert len(donors) > 0
    for donor in donors.itertuples():
        assert (
            tracks[donor.id]["donor.plus" if donor.strand == "+" else "donor.minus"][donor.start] == donor.probability
        )


def test_genes(genes):
    source = OUTSIDE / "data/genomes/hg38_chr22.fa.gz"
    if not source.exists():
        pytest.skip("the human sequence is absent")
    records = {"part": "".join(gzip.decompress(source.read_bytes()).decode().splitlines()[1:])[960_000:1_000_000]}
    text = command("annotate", write_fasta("in.fa", records))
    gff = pd.read_csv(io.StringIO(text), sep="\t", comment="#", header=None)
    cds = gff[gff[2] == "CDS"]
    assert len(cds) > 3
    exons = genes.annotate(records)
    expected = {"start": cds[3] - 1, "end": cds[4], "strand": cds[6], "phase": cds[7].astype(int)}
    expected["gene"] = cds[8].str.extract(r"ID=(g\d+)")[0]
    assert_same_table({name: exons[name] for name in expected}, pd.DataFrame(expected))
    partial = gff[(gff[2] == "gene") & gff[8].str.contains("partial")][8].str.extract(r"ID=(g\d+)")[0]
    assert {gene for gene, lacks in zip(exons["gene"], exons["lacks"], strict=True) if lacks} == set(partial)
