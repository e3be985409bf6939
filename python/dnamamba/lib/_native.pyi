from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Table = dict[str, Any]
Poll = Callable[[int], None]

version: str

class Precision(Enum):
    fp32 = ...
    bf16 = ...
    int16 = ...

class Strand(Enum):
    auto = ...
    forward = ...
    both = ...

class Pool(Enum):
    mean = ...
    last = ...
    none = ...

class Request: ...

class OpenModel:
    def card(self) -> str: ...
    def width(self) -> int: ...
    def device(self) -> str: ...
    def embed(
        self, request: Request, poll: Poll, pool: Pool, layer: int | None, with_index: bool, /
    ) -> tuple[Array, Table]: ...
    def classify(
        self,
        request: Request,
        poll: Poll,
        confidence: float | None,
        step: int | None,
        probabilities: bool,
        paired: bool | None,
        screen: bool,
        /,
    ) -> Table: ...
    def score(self, request: Request, poll: Poll, /) -> Table: ...
    def score_variants(
        self,
        request: Request,
        poll: Poll,
        file: bytes,
        rows: list[tuple[str, int, str, list[str]]],
        flank: int | None,
        class_name: str,
        skip_mismatches: bool,
        /,
    ) -> Table: ...
    def annotate(self, request: Request, poll: Poll, sites: bool, confidence: float, /) -> Table: ...
    def tracks(self, request: Request, poll: Poll, /) -> dict[str, dict[str, Array]]: ...
    def explain(self, request: Request, poll: Poll, class_name: str, /) -> tuple[Array, Array, Table]: ...
    def generate(
        self, request: Request, poll: Poll, length: int, samples: int, temperature: float, top_k: int, seed: int, /
    ) -> list[str]: ...

def open(
    name: bytes, device: str, precision: Precision | None, threads: int | None, max_gpu_memory: int | None, /
) -> OpenModel: ...
def make_request(
    files: list[bytes],
    sequences: list[Any],
    ids: list[str],
    reference: bytes,
    strand: Strand,
    context: int | None,
    window: int | None,
    /,
) -> Request: ...
def take_messages() -> list[tuple[str, bool]]: ...
