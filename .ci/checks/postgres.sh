#!/usr/bin/env bash
# The PostgreSQL store and threads on a real server, behind PgBouncer and across a failover, and both
# databases on a disk that fills.
source "$(dirname "$0")/../lib.sh"
source .ci/postgres.sh

apt_install pgbouncer
scratch=$(mktemp -d)
chmod 755 "$scratch"
export GRAPH_SMALL_DISK=$scratch/small
trap 'postgres_stop; as_root umount "$GRAPH_SMALL_DISK" || true; rm -rf "$scratch"' EXIT
postgres_start "$scratch/postgres"

mkdir "$GRAPH_SMALL_DISK"
as_root mount -t tmpfs -o size=16m tmpfs "$GRAPH_SMALL_DISK"
$AS_POSTGRES mkdir "$GRAPH_SMALL_DISK/postgres"
psql -q -v ON_ERROR_STOP=1 "$GRAPH_POSTGRES_ADMIN_URL" <<SQL
CREATE TABLESPACE small LOCATION '$GRAPH_SMALL_DISK/postgres';
CREATE DATABASE graph_small OWNER graph TABLESPACE small;
SQL
export GRAPH_POSTGRES_SMALL_URL=${GRAPH_POSTGRES_URL}_small

PGPASSWORD=secret cargo test --test postgres --test durability -- --ignored --skip outages:: --test-threads 4
cargo test --test durability -- --ignored outages:: --test-threads 1
