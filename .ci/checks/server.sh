#!/usr/bin/env bash
# graph-server on PostgreSQL, and with real clients: LangGraph's Python SDK, and the studio in headless Chromium.
# Set SCREENSHOTS to a folder to keep pictures of the studio.
source "$(dirname "$0")/../lib.sh"
source .ci/postgres.sh

apt_install chromium
[ -x "$TOOLS/langgraph/bin/pip" ] || python3 -m venv "$TOOLS/langgraph"
"$TOOLS/langgraph/bin/pip" install -q --disable-pip-version-check langgraph-sdk==0.4.17 pytest
[ -d "$TOOLS/playwright/node_modules/playwright-core" ] ||
    npm install --silent --prefix "$TOOLS/playwright" playwright-core@1

CHROMIUM=$(command -v chromium)
export CHROMIUM NODE_PATH=$TOOLS/playwright/node_modules PATH=$TOOLS/langgraph/bin:$PATH
export NO_PROXY=127.0.0.1 no_proxy=127.0.0.1

scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'postgres_stop; rm -rf "$scratch"' EXIT
postgres_start "$scratch/postgres"

cargo test --test server -- --ignored --skip clients:: --skip fleet::server_process --test-threads 1

# Any crate in a user's build can turn this feature on.
cargo test --test server --features serde_json/arbitrary_precision faults::numbers

# The tests of the example start and stop it themselves.
cargo test --no-run --quiet
STUDIO=${CARGO_TARGET_DIR:-target}/debug/examples/studio \
    node --test --test-reporter=spec integrations/graph-server/tests/browser/example.test.mjs

# Here for its checks of 1,000 streams, not for its timings, so it need not be optimised.
ulimit -n 4096
cargo test --bench streams
cargo test --bench catalog -- 2000
