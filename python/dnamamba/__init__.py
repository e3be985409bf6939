"""Long-context Mamba models on DNA.

>>> import dnamamba
>>> dnamamba.load("@base-v2").embed(["GATTACA", "CATTAG"]).shape
(2, 128)
"""

from dnamamba._inputs import Sequences, Variants
from dnamamba._model import Columns, Explanation, Model, load
from dnamamba._training import finetune, pretrain
from dnamamba._watching import Progress
from dnamamba.lib import _native

__all__ = ["Columns", "Explanation", "Model", "Progress", "Sequences", "Variants", "finetune", "load", "pretrain"]
__version__ = _native.version
