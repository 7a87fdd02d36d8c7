#!/usr/bin/env bash
# The CUDA tests and the benchmark of the loss and the whole step, on one GPU. Run it with the dev extra installed.
set -euo pipefail
cd "$(dirname "$0")/.."
python -c "import torch; assert torch.cuda.is_available(), 'PyTorch sees no GPU'; print(torch.cuda.get_device_name())"
python -m pytest -q -m cuda
python tools/benchmark.py loss step --device cuda
