#!/usr/bin/env bash
# The examples as programs: each runs offline with no arguments, and the quick start fails clearly.
source "$(dirname "$0")/../lib.sh"
unset GRAPH_MODEL GRAPH_MODEL_URL

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# expect CODE STDERR EXAMPLE [OPTION...]: only a run that succeeds may write to stdout, and it must.
expect() {
    local code=0 printed=no wanted=no
    cargo run -q --example "$3" -- "${@:4}" >"$scratch/out" 2>"$scratch/err" || code=$?
    [ ! -s "$scratch/out" ] || printed=yes
    [ "$1" != 0 ] || wanted=yes
    if [ "$code" != "$1" ] || [ $printed != $wanted ] || ! grep -qF "$2" "$scratch/err"; then
        echo "${*:3}: expected exit code $1 and \"$2\", but got $code and:" >&2
        cat "$scratch/err" "$scratch/out" >&2
        exit 1
    fi
}

for file in examples/{agents,code}/examples/*.rs; do
    expect 0 "Set GRAPH_MODEL" "$(basename "$file" .rs)"
done

mkdir -p "$scratch/notes/sky"
echo "Comets have two tails." >"$scratch/notes/sky/comets.md"
printf '\xff\x00' >"$scratch/notes/broken.txt"
expect 0 "skipped broken.txt" researcher_writer --topic "comet tail" --sources "$scratch/notes"
grep -qF "sky/comets.md:1" "$scratch/out"
expect 1 'matches "zeppelins"' researcher_writer --topic zeppelins --sources "$scratch/notes"
expect 2 "cannot read the folder" researcher_writer --topic comets --sources "$scratch/missing"
expect 2 "no word to search for" researcher_writer --topic "the"
