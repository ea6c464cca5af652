#!/usr/bin/env bash
# The PostgreSQL store, on a real server.
source "$(dirname "$0")/../lib.sh"
source .ci/postgres.sh

scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'postgres_stop; rm -rf "$scratch"' EXIT
postgres_start "$scratch/postgres"

cargo test --test postgres -- --ignored
