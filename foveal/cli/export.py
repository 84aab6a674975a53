"""``foveal export``."""

from argparse import Namespace

import foveal
from foveal.cli.output import Result, Unreadable, pick


def export(options: Namespace) -> Result:
    unreadable, settings = Unreadable(), pick(options, "to", "limit", "include_seen", "steps", "dt")
    done = foveal.export(
        options.model, options.out, images=options.data, on_unreadable=unreadable, **settings
    )
    if done.input:
        lines = [
            f"saved {done.path}, to be run for {done.steps} steps of {done.dt:g} s",
            done.input,
        ]
    else:
        lines = [
            f"saved {done.path}: {done.n_images:,} images, {done.cores} cores, "
            f"{done.recorded} recorded units",
            "install its requirements.txt on Python 3.8, then: python run.py --target loihi",
        ]
    return Result(done.as_dict(), lines, unreadable.status)
