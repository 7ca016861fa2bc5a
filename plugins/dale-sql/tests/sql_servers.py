"""Databases for tests and benchmarks, behind one interface."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cr@t/Tulip"
IN_ADDRESS = "s3cr%40t%2FTulip"


def postgres_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return Path(found[0]).parent if found[0] else None


class Server:
    """A PostgreSQL database. `address` logs in with a password, as a user who may write."""

    def __init__(self, port, log):
        self.port, self.log = port, log
        self.address = f"postgresql://clerk:{IN_ADDRESS}@127.0.0.1:{port}/postgres"

    def run(self, sql, check=True):
        command = [postgres_programs() / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.address]
        environment = {**os.environ, "PGCLIENTENCODING": "UTF8", "PGOPTIONS": "-c lock_timeout=5s"}
        ran = subprocess.run(command, input=sql, capture_output=True, text=True, env=environment)
        assert ran.returncode == 0 or not check, ran.stderr
        return ran.stdout.strip()


class File:
    """A SQLite database. Another process writes to it, as locks hold only between processes."""

    def __init__(self, path):
        self.address = path

    def run(self, sql, check=True):
        code = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript(sys.stdin.read())"
        command = [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, self.address]
        ran = subprocess.run(command, input=sql, capture_output=True, text=True)
        assert ran.returncode == 0 or not check, ran.stderr


@contextmanager
def postgres_server():
    """A new server on loopback. PostgreSQL will not run as root, so root lends it the postgres user."""
    programs, user = postgres_programs(), "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        for path in (folder, folder / "password") if user else ():
            shutil.chown(path, user)

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call(
            "initdb",
            "-N",
            "-U",
            "clerk",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--locale=C",
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=Asia/Tokyo"
        call("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        try:
            yield Server(port, folder / "log")
        finally:
            call("pg_ctl", "-m", "immediate", "-w", "stop")
