"""The real binary and real servers, in a scratch folder. Everything started here is stopped."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SWARMTEST_BUILD", ROOT / "build")).resolve()
SANITIZED = "fsanitize" in (BUILD / "compile_commands.json").read_text()
os.environ[
    "LSAN_OPTIONS"
] = f"suppressions={ROOT}/tests/e2e/support/leaks.supp:print_suppressions=0"
# GCC 12's leak check can misread a loaded library's thread-local storage, and then crashes.
os.environ["ASAN_OPTIONS"] = "intercept_tls_get_addr=0"
LISTING = subprocess.check_output([BUILD / "tipo-server", "--list-faults"], text=True)
FAULTS = dict(line.split()[:2] for line in LISTING.splitlines())
OWN_LAG = re.compile(
    r"swarmtest itself stalled|swarmtest could not keep up|this machine was overloaded"
    r"|\d+ connections? ended just after swarmtest stalled"
)


def free_port(host="127.0.0.1"):
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def is_listening(host, port):
    try:
        socket.create_connection((host, port), 1).close()
    except OSError:
        return False
    return True


def send(**params):
    return {"type": "action", "name": "send", "params": params}


def blames_own_lag(path):
    """Whether this report is inconclusive, with swarmtest's own lag among the reasons."""
    try:
        report = json.loads(path.read_bytes())
        return report["verdict"] == "inconclusive" and any(map(OWN_LAG.match, report["reasons"]))
    except (OSError, ValueError, KeyError, TypeError):
        return False


class Process(subprocess.Popen):
    """Remembers the signals that the test sent it while it lived."""

    sent = ()

    def send_signal(self, number):
        if self.poll() is None:
            self.sent += (number,)
        super().send_signal(number)


class Run:
    """One swarmtest process."""

    def __init__(self, process, logs, out):
        self.process, self.logs, self.out = process, logs, out
        self.code_was_read = False

    def finish(self, seconds=90):
        self.process.wait(seconds)
        assert not self.crash, self.crash
        return self

    @property
    def code(self):
        assert self.process.returncode is not None, "it has not finished"
        self.code_was_read = True
        return self.process.returncode

    @property
    def crash(self):
        """What went wrong, if it died of a signal that the test did not send or a sanitizer spoke."""
        code, said = self.process.poll() or 0, self.logs[1].read_text(errors="replace")
        if code < 0 and -code not in self.process.sent:
            return f"swarmtest died of signal {-code}:\n{said}"
        return said if "Sanitizer" in said or "runtime error" in said else None

    @property
    def unnoticed_error(self):
        """A plugin's crash ends in exit 4 and a report, which could pass for a quiet run's."""
        if self.process.poll() == 4 and not self.code_was_read:
            return f"swarmtest exited with 4, and the test never looked:\n{self.stderr}"
        return None

    def stop_when(self, condition, what, seconds=60):
        wait_until(lambda: condition() or self.process.poll() is not None, what, seconds)
        ended = self.process.poll() is not None
        self.process.send_signal(signal.SIGINT)
        self.finish()
        assert not ended or condition(), f"it ended before {what}:\n{self.stderr}"
        return self

    def pause(self, seconds):
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)

    @property
    def stdout(self):
        return self.logs[0].read_text()

    @property
    def stderr(self):
        return self.logs[1].read_text()

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())

    @property
    def journal(self):
        path = self.out / "findings.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def rules(self):
        """Each rule that fired, with its count."""
        counts = {}
        for group in self.report["groups"]:
            counts[group["rule"]] = counts.get(group["rule"], 0) + group["count"]
        return counts

    @property
    def rules_unless_overloaded(self):
        """A heavy server really is slow while the other tests take its CPU."""
        excused = ("spike", "degradation") if "this machine was overloaded" in self.stdout else ()
        return {rule: count for rule, count in self.rules.items() if rule not in excused}

    @property
    def lacks_only_its_end(self):
        """Whether it would have passed, had the test not stopped it."""
        doubts = self.report["doubts"]
        return self.code == 3 and len(doubts) == 1 and "the run was stopped" in doubts[0]

    def checks(self, detector):
        return next(d["checks"] for d in self.report["detectors"] if d["name"] == detector)


class World:
    def __init__(self, folder):
        self.folder, self.processes, self.runs, self.closers = folder, [], [], []

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        for closer in self.closers:
            closer()
        assert not self.mishaps(), "\n".join(self.mishaps())

    def mishaps(self):
        """What fails a test, whatever it asserts."""
        return [said for run in self.runs if (said := run.crash or run.unnoticed_error)]

    def was_starved(self):
        """Whether a run was inconclusive because swarmtest lacked the CPU, and none crashed."""
        return not self.mishaps() and any(map(blames_own_lag, self.folder.rglob("report.json")))

    def keep(self, server):
        self.closers.append(server.close)
        return server

    def spawn(self, command, **options):
        logs = [self.folder / f"{len(self.processes)}.{name}" for name in ("stdout", "stderr")]
        with logs[0].open("wb") as stdout, logs[1].open("wb") as stderr:
            defaults = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": stdout}
            process = Process(
                [str(word) for word in command], stderr=stderr, **{**defaults, **options}
            )
        self.processes.append(process)
        process.logs = logs
        return process

    def serve(self, command, port, host="127.0.0.1"):
        process = self.spawn(command)
        wait_until(lambda: process.poll() is not None or is_listening(host, port), command[0])
        assert process.poll() is None, process.logs[1].read_text()
        return process

    def tipo(self, *faults):
        flags = [word for fault in faults for word in ("--fault", fault)]
        process = self.spawn([BUILD / "tipo-server", "--port", 0, *flags])
        wait_until(lambda: "\n" in process.logs[0].read_text(), "tipo-server")
        return process.logs[0].read_text().split()[-1]

    def behind_jitter(self, url, most_ms=30):
        port = free_port()
        self.serve(
            [
                sys.executable,
                ROOT / "tests/e2e/support/jitter.py",
                port,
                url.split(":")[-1],
                most_ms,
            ],
            port,
        )
        return f"ws://127.0.0.1:{port}"

    def tipo_command(self, *faults):
        """A URL, and the command for --server that answers there."""
        port = free_port()
        flags = "".join(f" --fault {fault}" for fault in faults)
        return f"ws://127.0.0.1:{port}", f"exec {BUILD}/tipo-server --port {port}{flags}"

    def command(self, *words, program=BUILD / "swarmtest", **options):
        process = self.spawn([program, *words], **options)
        self.runs.append(Run(process, process.logs, None))
        return self.runs[-1]

    def start(self, url, *words, flags="", **options):
        out = self.folder / f"out-{len(self.processes)}"
        target = ["--url", url] if url else []
        run = self.command("run", *target, "--out", out, *flags.split(), *words, **options)
        run.out = out
        return run

    def run(self, url, *words, **options):
        return self.start(url, *words, **options).finish()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def compile(self, source, output, *flags):
        """Builds a plugin as the docs say to, with nothing but the SDK's folder."""
        path = self.folder / output
        path.parent.mkdir(parents=True, exist_ok=True)
        command = ["cc", "-shared", "-fPIC", "-Isdk", *flags, source, "-o", path]
        subprocess.run(command, cwd=ROOT, check=True)
        return path

    def certificate(self):
        cert, key = self.folder / "cert.pem", self.folder / "key.pem"
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            "-subj /CN=localhost -addext subjectAltName=DNS:localhost".split()
            + ["-keyout", key, "-out", cert],
            check=True,
            capture_output=True,
        )
        return cert, key
