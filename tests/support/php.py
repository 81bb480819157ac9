"""What the PHP applications share: Debian's packages, unpacked, and PHP's built-in server with no way out."""

import json
import re
import subprocess
from pathlib import Path

from tests.support import reaper
from tests.support.daemon import Daemon
from tests.support.programs import UnavailableError, filled_once, find_program, tools_folder

_OUTGOING_FUNCTIONS = "fsockopen,pfsockopen,stream_socket_client,curl_exec,curl_multi_exec,gethostbyaddr,mail"
_OFFLINE = ("-d", "allow_url_fopen=0", "-d", f"disable_functions={_OUTGOING_FUNCTIONS}")
_ROUTER_START = """<?php
file_put_contents('php://stderr', "Requested: $_SERVER[REQUEST_URI]\\n");
$requested_path = rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
"""


class PhpApplication(Daemon):
    """An application on PHP's built-in server. A subclass's `prepare` fills `root`."""

    root: Path
    """The document root."""
    routing: str
    """PHP that does a web server's part for `$requested_path`. It returns false to serve that file."""

    def __init__(self):
        super().__init__()
        self.env = {"PHP_CLI_SERVER_WORKERS": "4"}
        self.base_url = f"http://{self.host}:{self.port}"

    @property
    def requests(self):
        """The path and query of every request so far."""
        return re.findall(r"Requested: (\S+)", self.log)

    def command(self):
        router = self.folder / "router.php"
        router.write_text(_ROUTER_START + self.routing, encoding="utf-8")
        return [find_program("php"), *_OFFLINE, "-S", f"{self.host}:{self.port}", "-t", self.root, router]

    def ask_to_stop(self, process):
        reaper.kill_family(process)  # The workers would outlive a parent that was only terminated.

    def run_php(self, code, value):
        """Run the code in `root`, with the value as `$input`, and return what it prints."""
        preamble = f"$_SERVER['HTTP_HOST'] = '{self.host}:{self.port}';"
        preamble += "$input = json_decode(stream_get_contents(STDIN), true);"
        done = subprocess.run(
            [find_program("php"), *_OFFLINE, "-r", preamble + code],
            cwd=self.root,
            input=json.dumps(value, default=str),
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def unpacked(name: str, *packages: str) -> Path:
    """The folder of Debian's packages, unpacked. Installing them would bring a web server, and start it."""

    def unpack(folder):
        command = [find_program("apt-get"), "download", *packages]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise UnavailableError(f"{name} could not be downloaded; run apt-get update: {done.stderr}")
        for package in packages:  # In order, since a later one may replace a link with a folder.
            [archive] = folder.glob(f"{package}_*.deb")
            subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
            archive.unlink()

    return filled_once(tools_folder() / name, unpack)
