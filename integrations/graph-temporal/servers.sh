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

# Temporal's development server has no TLS and no API keys, so nginx adds them in front of it, with
# PostgreSQL's certificate. One port is open, and the other wants the key `the-key`.
gateway_start() {
    apt_install nginx
    local open keyed
    open=127.0.0.1:$(free_port) keyed=127.0.0.1:$(free_port)
    cat >"$SCRATCH/nginx.conf" <<CONF
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    ssl_certificate postgres/server.crt;
    ssl_certificate_key postgres/server.key;
    grpc_read_timeout 5m;
    server {
        listen $open ssl http2;
        location / { grpc_pass $TEMPORAL_ADDRESS; }
    }
    server {
        listen $keyed ssl http2;
        if (\$http_authorization != "Bearer the-key") { return 401; }
        location / { grpc_pass $TEMPORAL_ADDRESS; }
    }
}
CONF
    /usr/sbin/nginx -p "$SCRATCH" -c nginx.conf -e stderr &
    GATEWAY_PID=$!
    wait_for 30 test -s "$SCRATCH/nginx.pid"
    export TEMPORAL_TLS_URL=https://$open TEMPORAL_KEYED_URL=https://$keyed
}

servers_stop() {
    [ -z "${GATEWAY_PID:-}" ] || kill "$GATEWAY_PID" || true
    [ -z "${TEMPORAL_PID:-}" ] || { kill -KILL "$TEMPORAL_PID" && wait "$TEMPORAL_PID"; } 2>/dev/null || true
    postgres_stop
    rm -rf "$SCRATCH"
}
