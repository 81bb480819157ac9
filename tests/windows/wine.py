"""The project's Windows build, on Windows' own Python, under Wine."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.generators import installed_once
from tests.support.programs import UnavailableError, find_program, install_package

ROOT = Path(__file__).parents[2]
# The oldest that is supported, which is also the one that reads paths in the locale's encoding.
PYTHON = "3.11"

# Rust's standard library asks for random bytes here, and Wine 8 has no such library.
_RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG length);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length) {
    return SystemFunction036(buffer, (ULONG)length);
}
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A Windows of its own in `folder`, with the project installed as a user would have it."""

    def __init__(self, folder):
        if sys.platform != "linux":
            raise UnavailableError("Wine is used on Linux alone")
        self.program, self.prefix = find_program("wine"), folder / "windows"
        self.python = folder / "python" / "python.exe"
        self.env = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            # Wine would offer to download these.
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
        }

    def install(self):
        self._check(self.program, "winecfg", "-v", "win10", env=self.env)
        library = self.prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            compiler = find_program("x86_64-w64-mingw32-gcc")
            self._check(compiler, "-shared", "-x", "c", "-", "-o", library, "-ladvapi32", input=_RANDOM_BYTES)
        package = f"python={PYTHON}"
        cached = installed_once(
            "windows", [package], lambda to: install_package(package, to / "python", "win-64")
        )
        self._check("cp", "-r", cached / "python", self.python.parent)
        self._check(
            *(Path(sys.executable).with_name("uv"), "pip", "install", "--python", sys.executable),
            *("--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON}"),
            *("--target", self.python.parent / "Lib/site-packages", "--constraints", "requirements.lock"),
            *("--reinstall-package=hex-site-hub", "."),
            cwd=ROOT,
        )

    def command(self, *arguments):
        """`hex-site-hub` with these arguments."""
        return [str(self.program), str(self.python), "-P", "-m", "sitehub_gateway", *arguments]

    def run(self, *arguments):
        return self._check(*self.command(*arguments), env=self.env, input="")

    def shut_down(self):
        """Ends this Windows alone."""
        subprocess.run([self.program, "wineboot", "--kill"], env=self.env, capture_output=True)

    @staticmethod
    def _check(*command, **options):
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
