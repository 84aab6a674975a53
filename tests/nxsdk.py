"""A stand-in for Intel's NxSDK, which lets NengoLoihi's hardware builder show what it asks for."""

import sys
import types

from foveal.hardware.portable.compat import import_nengo_loihi


class Register:
    """Takes any setting, and has any part."""

    id = 0

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, _):
        return self

    def __call__(self, *_, **__):
        return self

    def __setattr__(self, name, value):
        pass


class Board:
    def __init__(self, _, n_chips, n_cores, n_synapses):
        self.n2Chips, self.probed = [], []
        for count in n_cores:
            cores = [Register()] * count
            self.n2Chips.append(types.SimpleNamespace(id=0, n2Cores=cores, n2CoresAsList=cores))
        self.monitor = types.SimpleNamespace(probe=self._probe)
        self.executor = self.disconnect = Register()

    def _probe(self, _, compartments, key):
        self.probed += [key] * len(compartments)
        return []


def install(monkeypatch):
    """Returns the list that each board joins when it is made."""
    loihi, boards, sdk = import_nengo_loihi(), [], types.ModuleType("nxsdk")
    sdk.__spec__, sdk.__version__ = object(), "1.0.0"
    monkeypatch.setitem(sys.modules, "nxsdk", sdk)
    monkeypatch.setattr(loihi.simulator, "HAS_NXSDK", True)
    builder, interface = loihi.hardware.builder, loihi.hardware.interface
    for module, name, value in (
        (interface, "nxsdk", sdk),
        (interface, "assert_nxsdk", Register()),
        (interface, "SpikeProbe", Register()),
        (builder, "SpikeGen", Register()),
        (builder, "NxsdkBoard", lambda *sizes: boards.append(Board(*sizes)) or boards[-1]),
    ):
        monkeypatch.setattr(module, name, value)
    return boards
