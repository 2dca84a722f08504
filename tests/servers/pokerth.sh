#!/usr/bin/env bash
# Runs a command beside pokerth_server. That listens on every interface and puts itself in the
# background, so call this under: unshare --map-root-user --net --pid --fork --kill-child
set -euo pipefail
export HOME=$PWD
ip link set lo up
mkdir -p .pokerth/log-files
cat >.pokerth/config.xml <<'END'
<?xml version="1.0" encoding="UTF-8" ?>
<PokerTH><Configuration>
  <ConfigRevision value="1" /><AppDataDir value="" /><ServerBruteForceProtection value="0" />
</Configuration></PokerTH>
END
pokerth_server &
for _ in $(seq 200); do
  [[ $(ss -Hltn 'sport = :7234') ]] && break
  sleep 0.05
done
"$@"
