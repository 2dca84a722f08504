#!/usr/bin/env bash
# For ./dev demo: records bazaar.js, drafts an adapter, hunts, and checks a fix.
# Usage: demo.sh SWARMTEST FOLDER
set -euo pipefail
servers=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
swarmtest=$1
faults=(negative-gift trust-from double-claim)
rm -rf "$2"
mkdir -p "$2"
cd "$2"
ln -s "$servers/bazaar.js" .
trap 'jobs -p | xargs -r kill' EXIT

step() { printf '\n== %s\n' "$*"; }

# expect STATUS ARGUMENTS: shows a swarmtest command, and runs it.
expect() {
  local wanted=$1 status=0 word shown=
  shift
  for word in "$@"; do
    [[ $word != *' '* ]] || word="'$word'"
    shown+=" $word"
  done
  echo "\$ swarmtest$shown"
  "$swarmtest" "$@" || status=$?
  ((status != wanted)) || return 0
  echo "demo: swarmtest $1 should have exited with $wanted, not $status" >&2
  return 1
}

free_port() {
  node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })'
}

await_port() {
  for _ in {1..300}; do
    ! (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null || return 0
    sleep 0.1
  done
  echo "demo: nothing listens on port $1" >&2
  return 1
}

step "Record five players who play honestly"
port=$(free_port)
node bazaar.js "$port" &
server=$!
await_port "$port"
proxy=$(free_port)
echo "\$ swarmtest record --url ws://127.0.0.1:$port --listen $proxy"
"$swarmtest" record --url "ws://127.0.0.1:$port" --listen "$proxy" >record.log &
recorder=$!
await_port "$proxy"
node "$servers/play_bazaar.js" "$proxy"
kill "$recorder"
wait "$recorder"
kill "$server"
wait "$server" || true
grep '^Wrote' record.log

step "Draft an adapter from the recording"
expect 0 init --from players.har

step "Hunt, with these bugs planted: ${faults[*]}"
faulty="node bazaar.js {port} ${faults[*]}"
hunt=(hunt --server "$faulty" --seed 1 --out hunt)
# On a busy machine, the short budget may end before the first proof.
expect 1 "${hunt[@]}" --budget 30s || expect 1 "${hunt[@]}" --budget 2m
repro=$(node -p 'require("./hunt/report.json").groups.find((group) => group.severity === "bug").fingerprint')

step "A reproduction fails on the faulty server"
expect 1 repro "hunt/repro/$repro.json" --server "$faulty"

step "It passes on the mended server"
expect 0 repro "hunt/repro/$repro.json" --server "node bazaar.js {port}"

step "The bugs above were planted. The files are in $2/"
