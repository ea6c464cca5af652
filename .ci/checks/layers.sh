#!/usr/bin/env bash
# Each module uses only the layers below it, in the orders that .ci/layers declares.
source "$(dirname "$0")/../lib.sh"

python3 -B -m unittest discover --quiet --start-directory .ci/layer-check
python3 -B .ci/layer-check/check.py .ci/layers
