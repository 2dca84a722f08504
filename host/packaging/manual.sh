#!/usr/bin/env bash
# Prints the manual page, made from the program's own help. Usage: manual.sh PROGRAM
set -euo pipefail
program=$1

as_roff() {
  sed -E -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" \
    -e 's/^  (\\-\\-[^ ]+)( ([^ ]*[A-Z]{2}[^ ]*( VALUE[^ ]*)?|[NT]))? +(.*)/.TP\n\\fB\1\\fR\2\n\5/' \
    -e 's/^(Usage:|      ) (.*)/.br\n\\fB\2\\fR/' -e 's/^$/.PP/'
}

cat <<END
.TH SWARMTEST 1 "" "$("$program" --version)" "User Commands"
.SH NAME
swarmtest \- find bugs in multiplayer servers by playing them with many agents
.SH SYNOPSIS
.B swarmtest
.I COMMAND
.RI [ FLAGS ]
.SH DESCRIPTION
A swarm of agents plays a game server, detectors watch what each agent sees and compare their
views, and out comes a short list of faults, each with the steps that reproduce it.
Use it only on servers that you own or may test.
.SH EXAMPLES
.nf
swarmtest run \-\-game tipo \-\-url ws://127.0.0.1:5001 \-\-duration 15s \e
  \-\-server \(aqtipo\-server \-\-fault flee\-crash\(aq
swarmtest init mygame \-\-from players.har
.fi
.SH COMMANDS
END
for command in $("$program" --help | sed -nE 's/^  ([a-z-]+) .*/\1/p'); do
  echo ".SS $command"
  "$program" "$command" --help | as_roff
done
cat <<'END'
.SH EXIT STATUS
0 for a pass, 1 for a finding or a missed threshold, 2 for bad usage or input, 3 when the run could
not tell, and 4 when swarmtest or a plugin failed.
.SH FILES
.TP
.I ./swarmtest.ini
Each flag of
.B run
is a key of its [run] section.
.TP
.I PREFIX/share/doc/swarmtest
The manual.
END
