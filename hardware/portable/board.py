"""Presents one input after another to a board, which cannot be reset between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import nengo
import numpy as np

from .building import Build


class Board:
    """The plan's `blank_steps` go before each input, and let the last one fade.

    Where it has none, because some neurons never forget, the network is loaded anew for each.
    """

    def __init__(self, plan: Mapping[str, Any], recorded: Sequence[str], target: str) -> None:
        self._plan, self._recorded, self._target = plan, recorded, target
        self._load()

    def present(self, signal: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The output and the recorded spikes, step by step, for a signal (steps, inputs)."""
        blank_steps = self._plan["blank_steps"]
        if not blank_steps and self.build.simulator.n_steps:
            self.close()
            self._load()
        build, simulator = self.build, self.build.simulator
        build.feed.signal, build.feed.start = signal, simulator.n_steps + blank_steps
        if blank_steps:
            build.run_steps(blank_steps)
            simulator.clear_probes()
            self._reset_hosts()
        build.run_steps(len(signal))
        output, spikes = build.recorded()
        for name, readout in self._plan["readouts"].items():
            output += self._read(name, readout["scale"], readout["synapses"])
        return output, spikes

    def close(self) -> None:
        self.build.simulator.close()

    def _load(self) -> None:
        self.build = Build(self._plan, self._recorded, self._target)
        self.build.simulator.__enter__()

    def _read(self, name: str, scale: float, synapses: Sequence[float]) -> np.ndarray:
        """What a read-out layer gives the output. Each core has its own unit of voltage."""
        build = self.build
        values = scale * np.array(build.simulator.data[build.voltage_probes[name]], float)
        for core in build.cores_of(name):
            values[:, build.neurons_of(core)] /= core.compartment.discretize_info["v_scale"]
        for tau in synapses:
            delayed = np.pad(values, [(1, 0), (0, 0)])[:-1]
            values = nengo.Lowpass(tau).filt(delayed, dt=self._plan["dt"], y0=0)
        return values

    def _reset_hosts(self) -> None:
        """The neurons and synapses on the host can be reset, but its clocks must run on."""
        for host in self.build.simulator.sims.values():
            if isinstance(host, nengo.Simulator):
                for signal in host.signals:
                    if not signal.readonly and signal not in (host.model.step, host.model.time):
                        host.signals.reset(signal)
