"""Times Hugging Face transformers' Mamba on the CPU at the default preset's shape, as `dnamamba bench` times ours.

Usage: time_transformers.py THREADS BATCH LENGTH. It needs torch and transformers, and prints Mbp/s.
"""

import importlib
import statistics
import sys
import time

REPEATS = 3


def main() -> None:
    threads, batch, length = map(int, sys.argv[1:])
    # Nothing else in the project needs these, so the type checker cannot count on them.
    torch, transformers = map(importlib.import_module, ["torch", "transformers"])
    torch.set_num_threads(threads)
    model = transformers.MambaModel(transformers.MambaConfig(vocab_size=16, hidden_size=128, num_hidden_layers=12))
    tokens = torch.randint(7, 11, (batch, length))
    seconds = []
    with torch.inference_mode():
        for _ in range(1 + REPEATS):
            start = time.perf_counter()
            model.eval()(tokens, use_cache=False).last_hidden_state.mean(1)
            seconds.append(time.perf_counter() - start)
    print(f"{batch * length / statistics.median(seconds[1:]) / 1e6:.3g}")


if __name__ == "__main__":
    main()
