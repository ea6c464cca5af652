# Shared by .ci/run and the scripts that it calls. Source it; it moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Programs, models and packages that the checks install are kept here between runs.
TOOLS=${GRAPH_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/graph-runtime-ci}
mkdir -p "$TOOLS"

# Where cargo builds, as a path that holds in any folder.
TARGET=$(realpath -m "${CARGO_TARGET_DIR:-target}")

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# apt_install PACKAGE...
apt_install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq -o DPkg::Lock::Timeout=600 --no-install-recommends "$@" >/dev/null
}

# conda_install PACKAGE: installs it from conda-forge, and puts its programs on the PATH.
conda_install() {
    [ -d "$TOOLS/$1/bin" ] || micromamba create -q -y -p "$TOOLS/$1" -c conda-forge "$1"
    PATH=$PATH:$TOOLS/$1/bin
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# wait_for SECONDS COMMAND...: polls until the command succeeds.
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$deadline" ] || { echo "timed out waiting for: $*" >&2; return 1; }
        sleep 0.2
    done
}
