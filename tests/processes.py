"""Fresh interpreters, for what depends on the order of imports."""

import os
import subprocess
import sys


def python(*arguments, cwd=None, **environment):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("TF_")}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=inherited | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )


def capped(*arguments, **options):
    """Run `python -c` with its address space limited to 4 GB, as `ulimit -v` does."""
    code, *rest = arguments
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))"
    return python("-c", f"{limit}\n{code}", *rest, **options)


def output_of(code, *arguments, **options):
    done = python("-c", code, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
