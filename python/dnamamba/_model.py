import json
import math
import os
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from dnamamba._checks import PathName, absolute, at_least, check_confidence, chosen, readable_file
from dnamamba._inputs import Sequences, Variants, names_file, request, variant_rows
from dnamamba._watching import Progress, Watch
from dnamamba.lib import _native

Array = NDArray[np.float32]
Columns = dict[str, Any]
"""A table by its columns, as `pandas.DataFrame` and `polars.DataFrame` take it."""
Strand = Literal["auto", "forward", "both"]
Pool = Literal["mean", "last", "none"]


class Explanation(NamedTuple):
    """What `Model.explain` gives. A shorter sequence lies in the middle of its row."""

    scores: Array
    """[sequences, 4, longest]: the answer with A, C, G or T at each place, less the mean of the four."""
    one_hot: Array
    """The same shape, with 1 for the base that is there."""
    rows: Columns
    """id, length, offset, class and answer."""


class Model:
    """A model that is ready on its device, from `load`. Each method gives the numbers of the command of its name.

    Most share these arguments:

    sequences: a sequence or a file, several of either, or a dict of sequences by their ids.
    strand: "forward", or "both" for the mean of the two. By default, the model's.
    context: cut records into pieces of at most so many bases, or with 0 not at all. By default, the model's.
    reference: the FASTA or 2bit of a CRAM.
    progress: True shows the bases read so far on stderr, and a function is given them.

    A call releases the GIL and stops on Ctrl-C. Calls on one model from several threads take turns.
    """

    def __init__(self, name: str, opened: _native.OpenModel) -> None:
        self.name = name
        self._opened = opened

    def __repr__(self) -> str:
        return f"<dnamamba.Model {self.name} on {self.device}>"

    @property
    def width(self) -> int:
        """The length of an embedding."""
        return self._opened.width()

    @property
    def device(self) -> str:
        """Where it runs, and in which precision."""
        return self._opened.device()

    @property
    def card(self) -> dict[str, Any]:
        """What it can do, its classes, and what it was trained on."""
        return dict(json.loads(self._opened.card()))

    @overload
    def embed(
        self,
        sequences: Sequences,
        *,
        index: Literal[False] = ...,
        window: int | None = ...,
        pool: Pool = ...,
        layer: int | None = ...,
        strand: Strand = ...,
        context: int | None = ...,
        reference: PathName | None = ...,
        progress: Progress = ...,
    ) -> Array: ...

    @overload
    def embed(
        self,
        sequences: Sequences,
        *,
        index: Literal[True],
        window: int | None = ...,
        pool: Pool = ...,
        layer: int | None = ...,
        strand: Strand = ...,
        context: int | None = ...,
        reference: PathName | None = ...,
        progress: Progress = ...,
    ) -> tuple[Array, Columns]: ...

    def embed(
        self,
        sequences: Sequences,
        *,
        index: bool = False,
        window: int | None = None,
        pool: Pool = "mean",
        layer: int | None = None,
        strand: Strand = "auto",
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> Array | tuple[Array, Columns]:
        """A matrix of [rows, width], with a row for each sequence. One without any A, C, G or T is NaN.

        index: also return each row's id, start, end and reason.
        window: give a row for each window of so many bases.
        pool: the "mean" of the positions, the "last" one, or "none" for a row a base.
        layer: take the residual stream after so many layers, not the final hidden state.
        """
        at_least(0, layer=layer)
        asked = request(sequences, reference, strand, context, window)
        with Watch(progress) as poll:
            matrix, rows = self._opened.embed(asked, poll, chosen("pool", pool, _native.Pool), layer, bool(index))
        return (matrix, rows) if index else matrix

    def classify(
        self,
        sequences: Sequences,
        *,
        confidence: float | None = None,
        probabilities: bool = False,
        paired: bool | None = None,
        window: int | None = None,
        step: int | None = None,
        screen: bool = True,
        strand: Strand = "auto",
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> Columns:
        """A call for each read, pair or contig: id, length, label, taxid, confidence, best_label and so on.

        confidence: call the lowest taxon that reaches this. By default 0.9, or a table's model's likeliest label.
        probabilities: add a column for each class.
        paired: True if two files hold the mates, and False to call each read alone. By default mates are found.
        window, step: give a call for each window of so many bases, and start one every so many.
        screen: set aside adapters, poly-G and poly-A tails, and runs of one base.
        """
        check_confidence(confidence)
        at_least(1, step=step)
        if step is not None and window is None:
            raise ValueError("step is for window")
        if paired and not (isinstance(sequences, list | tuple) and sequences and names_file(sequences[0])):
            raise ValueError("paired takes a list of two files")
        asked = request(sequences, reference, strand, context, window)
        flags = bool(probabilities), None if paired is None else bool(paired), bool(screen)
        with Watch(progress) as poll:
            return self._opened.classify(asked, poll, confidence, step, *flags)

    def score(
        self,
        sequences: Sequences,
        *,
        strand: Strand = "auto",
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> Columns:
        """How likely each sequence is: id, length, scored_bases, log_likelihood, bits_per_base and reason."""
        asked = request(sequences, reference, strand, context)
        with Watch(progress) as poll:
            return self._opened.score(asked, poll)

    def score_variants(
        self,
        genome: Sequences,
        variants: Variants,
        *,
        flank: int | None = None,
        class_name: str | None = None,
        skip_mismatches: bool = False,
        strand: Strand = "auto",
        progress: Progress = False,
    ) -> Columns:
        """A row for each ALT: chrom, pos, ref and alt, and then the command's INFO fields, such as effect and reason.

        genome: its files, or a dict of its contigs.
        variants: a VCF or BCF, a table with chrom, pos, ref and alt, or tuples of those. Positions count from 1.
        flank: the bases that are read on each side.
        class_name: for a model with a head, the class whose change is given. By default its last.
        skip_mismatches: leave a variant unscored if its ref is not the genome's, instead of raising ValueError.
        """
        at_least(0, flank=flank)
        if isinstance(variants, str | os.PathLike):
            file, rows = readable_file(variants), []
        else:
            file, rows = b"", variant_rows(variants)
        asked = request(genome, None, strand, None)
        with Watch(progress) as poll:
            return self._opened.score_variants(asked, poll, file, rows, flank, named(class_name), bool(skip_mismatches))

    def annotate(
        self,
        sequences: Sequences,
        *,
        sites: bool = False,
        confidence: float = 0.5,
        strand: Strand = "auto",
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> Columns:
        """A row for each coding exon: id, start, end, strand, gene, phase, score and lacks. Starts count from 0.

        `lacks` is "start", "stop" or "both" for a gene that goes on past the sequence. A model of intervals gives
        id, start, end, strand, class and probability instead.

        sites: give a gene model's splice sites, start and stop codons as such intervals.
        confidence: the least probability of an interval.
        """
        check_confidence(confidence)
        asked = request(sequences, reference, strand, context)
        with Watch(progress) as poll:
            return self._opened.annotate(asked, poll, bool(sites), confidence)

    def tracks(
        self,
        sequences: Sequences,
        *,
        strand: Strand = "auto",
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> dict[str, dict[str, Array]]:
        """What `annotate --tracks` writes, unrounded: by id and then by track, a value for each base, and NaN at N."""
        asked = request(sequences, reference, strand, context)
        with Watch(progress) as poll:
            return self._opened.tracks(asked, poll)

    def explain(
        self,
        sequences: Sequences,
        *,
        class_name: str | None = None,
        strand: Strand = "auto",
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> Explanation:
        """Changes each base in turn, to show what the answer rests on. A sequence may have up to 16,384 bases.

        class_name: by default the second of two classes, donor for genes, or else the likeliest.
        """
        asked = request(sequences, reference, strand, context)
        with Watch(progress) as poll:
            return Explanation(*self._opened.explain(asked, poll, named(class_name)))

    def generate(
        self,
        prompts: Sequences = "",
        *,
        length: int = 1000,
        n: int = 1,
        temperature: float = 1.0,
        top_k: int = 4,
        seed: int = 0,
        context: int | None = None,
        reference: PathName | None = None,
        progress: Progress = False,
    ) -> list[str]:
        """`n` continuations of the first prompt, then of the next. Each holds only its `length` new bases.

        temperature: below 1 favours likely bases, and 0 takes the likeliest.
        top_k: draw from only so many of the four bases.
        seed: the same one gives the same sequences.
        """
        at_least(1, length=length, n=n, top_k=top_k)
        at_least(0, seed=seed)
        if not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be at least 0, not {temperature}")
        asked = request(prompts, reference, "auto", context)
        with Watch(progress) as poll:
            return self._opened.generate(asked, poll, length, n, temperature, top_k, seed)


def named(class_name: str | None) -> str:
    # A table's classes may be numbers.
    return "" if class_name is None else str(class_name)


def load(
    model: PathName = "@base-v2",
    *,
    device: str = "auto",
    precision: Literal["auto", "fp32", "bf16", "int16"] = "auto",
    threads: int | None = None,
    max_gpu_memory: int | None = None,
) -> Model:
    """Opens a model's folder, or a bundled one: "@reads-v2" classifies, "@genes-v1" finds genes and scores variants.

    device: "auto", "cpu", "cuda" or "cuda:N".
    precision: by default, what suits the device and the job.
    threads: by default, all that the process may use.
    max_gpu_memory: size batches for so many bytes.
    """
    at_least(1, threads=threads, max_gpu_memory=max_gpu_memory)
    name = os.fspath(model)
    if not name.startswith("@"):
        name = absolute(name)
        os.stat(name)
    exact = None if precision == "auto" else chosen("precision", precision, _native.Precision)
    with Watch():
        return Model(name, _native.open(os.fsencode(name), device, exact, threads, max_gpu_memory))
