# Starts scratch Temporal and PostgreSQL servers, and stops them on exit. Source it after lib.sh.
source .ci/postgres.sh

# servers_start [TEMPORAL OPTION]...
servers_start() {
    conda_install temporalio-cli
    SCRATCH=$(mktemp -d)
    chmod 755 "$SCRATCH"
    trap servers_stop EXIT
    postgres_start "$SCRATCH/postgres"

    export TEMPORAL_ADDRESS=127.0.0.1:$(free_port) TEMPORAL_VERSION_CHECK_DISABLED=1
    temporal server start-dev --headless --ip 127.0.0.1 --port "${TEMPORAL_ADDRESS#*:}" \
        --dynamic-config-value frontend.enableServerVersionCheck=false "$@" \
        >"$SCRATCH/temporal.log" 2>&1 &
    TEMPORAL_PID=$!
    wait_for 120 temporal workflow count || { cat "$SCRATCH/temporal.log"; return 1; }
}

servers_stop() {
    [ -z "${TEMPORAL_PID:-}" ] || { kill -KILL "$TEMPORAL_PID" && wait "$TEMPORAL_PID"; } 2>/dev/null || true
    postgres_stop
    rm -rf "$SCRATCH"
}
