#!/usr/bin/env bash
# Run the benchmarks and write their report, installing nothing. It reads PYTHON, SCALE, SUITE and RESULTS from the
# environment, and passes its arguments to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
scale=${SCALE:-quick}

name=$scale
paths=()
for suite in ${SUITE:-}; do
  if [ ! -f "benchmarks/test_$suite.py" ]; then
    echo "There is no suite '$suite'. SUITE takes:" $(basename -s .py benchmarks/test_*.py | cut -c6-) >&2
    exit 2
  fi
  name+=-$suite
  paths+=("benchmarks/test_$suite.py")
done

# A run is saved beside those of the same scale and suites, which are the ones that --benchmark-compare should find.
results=${RESULTS:-build/benchmarks/$name}
mkdir -p "$results"
rm -f "$results/results.json"
status=0
"$python" -m pytest "${paths[@]:-benchmarks}" --scale "$scale" --benchmark-json "$results/results.json" \
  --benchmark-autosave --benchmark-storage ".benchmarks/$name" --benchmark-columns median,iqr,rounds "$@" || status=$?
"$python" benchmarks/report.py "$results/results.json"
exit $status
