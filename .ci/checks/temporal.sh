#!/usr/bin/env bash
# Graphs on a real Temporal server, with worker processes.
exec "$(dirname "$0")/../../integrations/graph-temporal/test.sh"
