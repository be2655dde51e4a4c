"""A throw-away PostgreSQL on 127.0.0.1, from Debian's `postgresql` and `libpostgresql-jdbc-java`."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

JAR = Path("/usr/share/java/postgresql.jar")
HOST = "127.0.0.1"
USER = "skewsim"


@dataclass(frozen=True)
class Postgres:
    """A running server. Spark needs `JAR` in `spark.driver.extraClassPath`."""

    port: int
    password: str

    @property
    def url(self) -> str:
        return f"jdbc:postgresql://{HOST}:{self.port}/postgres"

    @property
    def options(self) -> dict[str, str]:
        """For `spark.read.format("jdbc").options(...)`, and for the writer."""
        return {"url": self.url, "user": USER, "password": self.password, "driver": "org.postgresql.Driver"}

    def sql(self, statements: str) -> list[list[str]]:
        """Runs the statements, each in its own transaction, and returns their rows as text."""
        server = ["--host", HOST, "--port", str(self.port), "--username", USER, "--dbname", "postgres"]
        form = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--field-separator=\t"]
        done = subprocess.run(
            [programs() / "psql", *server, *form, "--set=ON_ERROR_STOP=1"],
            input=statements,
            env={"PGPASSWORD": self.password},
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        )
        return [line.split("\t") for line in done.stdout.splitlines()]


def programs() -> Path:
    """The folder of the newest installed server."""
    found = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found or not JAR.exists():
        raise SystemExit("PostgreSQL or its JDBC driver is missing: apt-get install postgresql libpostgresql-jdbc-java")
    return max(found, key=lambda path: float(path.parts[-3])).parent


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def postgres() -> Iterator[Postgres]:
    """Starts an empty server with the default settings, and removes it with all its data."""
    # The server refuses to run as root.
    owner = "postgres" if os.geteuid() == 0 else None
    server, tools = Postgres(free_port(), secrets.token_hex(16)), programs()
    with tempfile.TemporaryDirectory(prefix="skewsim-postgres-") as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(tools / program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, group=owner, stdout=subprocess.DEVNULL, check=True)

        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(server.password, encoding="utf-8")
        Path(folder, "password").chmod(0o644)
        login = [f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *login, "--no-sync", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "--log=log", f"--options=-h {HOST} -p {server.port} -c unix_socket_directories=")
        try:
            yield server
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
