#!/usr/bin/env bash
# graph-memory on PostgreSQL with pgvector, behind PgBouncer, at 100,000 documents, and with a real
# embedding model. Arguments, if any, are a command to run against those servers in place of the tests.
source "$(dirname "$0")/../lib.sh"
source .ci/postgres.sh

weights=$TOOLS/all-MiniLM-L6-v2.gguf
apt_install pgbouncer
conda_install llama.cpp
if [ ! -f "$weights" ]; then
    python3 -m venv "$TOOLS/gguf"
    "$TOOLS/gguf/bin/pip" install -q gguf huggingface_hub numpy
    "$TOOLS/gguf/bin/python" integrations/graph-memory/tests/memory/bert_to_gguf.py \
        sentence-transformers/all-MiniLM-L6-v2 "$weights.partial"
    mv "$weights.partial" "$weights"
fi

scratch=$(mktemp -d)
chmod 755 "$scratch"
stop() {
    for file in "$scratch/llama.pid" "$scratch/postgres/pgbouncer.pid"; do
        [ ! -f "$file" ] || kill "$(cat "$file")" || true
    done
    postgres_stop
    wait
    rm -rf "$scratch"
}
trap stop EXIT

model_port=$(free_port)
# It gets one thread, since several spin on a busy machine.
llama-server -m "$weights" --embeddings --threads 1 --host 127.0.0.1 --port "$model_port" \
    --offline --no-ui >"$scratch/llama.log" 2>&1 &
echo $! >"$scratch/llama.pid"

# The server runs as another user, who may be unable to read $TOOLS. micromamba keeps the downloads.
micromamba create -q -y -p "$scratch/conda" -c conda-forge postgresql pgvector
postgres_start "$scratch/postgres" "$scratch/conda/bin"
psql=("$GRAPH_POSTGRES_PROGRAMS/psql" -q -v ON_ERROR_STOP=1)
"${psql[@]}" "${GRAPH_POSTGRES_ADMIN_URL%/*}/graph" -c 'CREATE EXTENSION vector'
"${psql[@]}" "$GRAPH_POSTGRES_ADMIN_URL" -c 'CREATE EXTENSION pg_stat_statements'

server_port=${GRAPH_POSTGRES_URL##*:}
pooler_port=$(free_port)
cat >"$scratch/pgbouncer.ini" <<INI
[databases]
graph = host=127.0.0.1 port=${server_port%/*} user=graph password=secret
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $pooler_port
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
logfile = $scratch/postgres/pgbouncer.log
pidfile = $scratch/postgres/pgbouncer.pid
INI
$AS_POSTGRES /usr/sbin/pgbouncer -q -d "$scratch/pgbouncer.ini"
export GRAPH_PGBOUNCER_URL=postgres://graph@127.0.0.1:$pooler_port/graph
wait_for 30 "${psql[@]}" "$GRAPH_PGBOUNCER_URL" -c SELECT

wait_for 120 curl -sf --noproxy '*' "http://127.0.0.1:$model_port/health" || { tail -n 30 "$scratch/llama.log"; exit 1; }
export GRAPH_EMBEDDING_MODEL=all-MiniLM-L6-v2 GRAPH_EMBEDDING_MODEL_URL=http://127.0.0.1:$model_port/v1

if [ $# -gt 0 ]; then
    "$@"
else
    cargo test --test memory -- --ignored --skip scale::
    # These count all the work of the process and of the server, so each runs alone.
    cargo test --test memory scale:: -- --ignored --test-threads 1 --nocapture
fi
