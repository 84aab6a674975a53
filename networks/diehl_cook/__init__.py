"""Diehl and Cook's network, which learns by STDP, with Maier et al.'s non-digit neurons."""

from foveal.hardware.costs import fan_outs
from foveal.hardware.fast.backend import register_fused_kernel
from foveal.hardware.stock.dl import register_builders
from foveal.networks.diehl_cook.fused import FusedEngine
from foveal.networks.diehl_cook.network import DiehlCookNetwork

register_builders("foveal.networks.diehl_cook.dl_builders")
register_fused_kernel(DiehlCookNetwork, FusedEngine)
fan_outs.register(DiehlCookNetwork, lambda network, _: network.fan_outs())
