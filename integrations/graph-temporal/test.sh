#!/usr/bin/env bash
# Tests graph-temporal on real Temporal and PostgreSQL servers. Each test starts its own worker
# processes. Arguments go to the tests: `test.sh limits` runs one module.
source "$(dirname "$0")/../../.ci/lib.sh"
source integrations/graph-temporal/servers.sh

cargo test -p graph-temporal

# The server suggests continuing as new at 4,096 events; sooner keeps the loop's test short.
servers_start --dynamic-config-value limit.historyCount.suggestContinueAsNew=600 \
    --dynamic-config-value frontend.WorkflowPauseEnabled=true --namespace second
gateway_start
cargo test -p graph-temporal --test temporal -- --ignored --skip worker_process --test-threads 4 "$@"
