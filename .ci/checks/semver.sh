#!/usr/bin/env bash
# The Rust API of each release still holds.
source "$(dirname "$0")/../lib.sh"

.ci/semver 96dfece
