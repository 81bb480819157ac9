"""Writes requirements.lock again, for every system: python scripts/lock.py [--upgrade]"""

import sys

from _environment import LOCK, ROOT, WITH_EXTRAS, example_files, run_uv

if __name__ == "__main__":
    # Examples depend on this project, and naming its folder keeps uv from looking for it in an index.
    examples = [str(file.relative_to(ROOT)) for file in example_files()]
    options = ["--universal", "--python-version=3.11", "--no-annotate", "--no-emit-package=hex-site-hub"]
    output = ["--quiet", f"--output-file={LOCK.name}", "--custom-compile-command=python scripts/lock.py"]
    sys.exit(run_uv("pip", "compile", "-", *examples, *options, *output, *sys.argv[1:], stdin=WITH_EXTRAS))
