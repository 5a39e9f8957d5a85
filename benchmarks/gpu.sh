#!/usr/bin/env bash
# Run every test that uses a GPU, then the benchmarks as run.sh does, with no network and no corpus.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export HF_HUB_OFFLINE=1

"$python" -c 'import sys, torch; torch.cuda.is_available() or sys.exit("PyTorch sees no GPU. Use make test and make bench.")'
status=0
"$python" -m pytest tests -k '(kernels or triton or gpu) and not test_compilation' \
  --numprocesses auto --maxprocesses 8 --dist worksteal || status=$?
benchmarks/run.sh --offline "$@"
exit $status
