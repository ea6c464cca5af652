#!/usr/bin/env bash
# Compares a graph with a hand-written workflow, and 1 worker with 2 and 4.
source "$(dirname "$0")/../../.ci/lib.sh"
source integrations/graph-temporal/servers.sh

# Both sides share the profile and mostly wait for the server, so the tests' build of the SDK will
# do. Set PROFILE=bench for an optimised one.
bench=(cargo bench -p graph-temporal --bench temporal --profile "${PROFILE:-dev}")
"${bench[@]}" --no-run
servers_start
"${bench[@]}"
