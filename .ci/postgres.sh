# A scratch PostgreSQL server with TLS. Source it after lib.sh, call postgres_start, and call
# postgres_stop on exit.

# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then AS_POSTGRES="runuser -u postgres --"; else AS_POSTGRES=; fi

# postgres_start FOLDER [PROGRAMS]: starts a server in that new folder, and exports how to reach it.
# PROGRAMS is the folder of a PostgreSQL's programs, to use in place of Debian's.
postgres_start() {
    local dir=$1 bin=${2:-} port
    if [ -n "$bin" ]; then
        # The first of these adds the user `postgres`.
        apt_install postgresql-common openssl
    else
        apt_install postgresql openssl ca-certificates
        bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
    fi
    port=$(free_port)
    mkdir -p "$dir"
    (
        cd "$dir"
        key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
        openssl req -x509 "${key[@]}" -subj /CN=authority -keyout ca.key -out ca.crt 2>/dev/null
        openssl req -x509 "${key[@]}" -subj /CN=server -keyout server.key -out server.crt \
            -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE 2>/dev/null
        echo secret >password
        [ -z "$AS_POSTGRES" ] || chown -R postgres .
        # A collation that is not the order of bytes, as most real databases have.
        $AS_POSTGRES "$bin/initdb" -D data -U postgres --pwfile password -A scram-sha-256 --no-sync \
            -E UTF8 --locale C --locale-provider icu --icu-locale en >/dev/null
        cat >>data/postgresql.conf <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = '$dir'
shared_preload_libraries = 'pg_stat_statements'
ssl = on
ssl_cert_file = '$dir/server.crt'
ssl_key_file = '$dir/server.key'
CONF
        # SCRAM is slow in a debug build, and the tests connect hundreds of times.
        cat >data/pg_hba.conf <<CONF
hostssl all tls_only 127.0.0.1/32 scram-sha-256
hostnossl all plain_only 127.0.0.1/32 password
host all postgres,graph 127.0.0.1/32 password
local all graph password
CONF
    )
    export GRAPH_POSTGRES_CTL="env -C $dir $AS_POSTGRES $bin/pg_ctl -D data -l log -s -w"
    export GRAPH_POSTGRES_ADMIN_URL=postgres://postgres:secret@127.0.0.1:$port/postgres
    export GRAPH_POSTGRES_URL=postgres://graph:secret@127.0.0.1:$port/graph
    export GRAPH_POSTGRES_TLS_URL=postgres://tls_only:secret@127.0.0.1:$port/tls_only
    export GRAPH_POSTGRES_CA=$dir/ca.crt GRAPH_POSTGRES_SOCKETS=$dir
    export GRAPH_POSTGRES_PROGRAMS=$bin
    $GRAPH_POSTGRES_CTL start
    "$bin/psql" -q -v ON_ERROR_STOP=1 "$GRAPH_POSTGRES_ADMIN_URL" <<SQL
CREATE USER graph PASSWORD 'secret';
CREATE USER tls_only PASSWORD 'secret';
CREATE USER plain_only PASSWORD 'secret' IN ROLE graph;
CREATE DATABASE graph OWNER graph;
CREATE DATABASE tls_only OWNER tls_only;
CREATE DATABASE graph_latin1 OWNER graph TEMPLATE template0 ENCODING LATIN1;
SQL
}

postgres_stop() {
    [ -z "${GRAPH_POSTGRES_CTL:-}" ] || $GRAPH_POSTGRES_CTL stop -m immediate || true
}
