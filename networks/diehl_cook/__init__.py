"""Diehl and Cook's network, which learns by STDP, with Maier et al.'s non-digit neurons."""

from hardware.costs import fan_outs
from hardware.fast.backend import register_fused_kernel
from hardware.stock.dl import register_builders
from networks.diehl_cook.fused import FusedEngine
from networks.diehl_cook.network import DiehlCookNetwork

register_builders("networks.diehl_cook.dl_builders")
register_fused_kernel(DiehlCookNetwork, FusedEngine)
fan_outs.register(DiehlCookNetwork, lambda network, _: network.fan_outs())
