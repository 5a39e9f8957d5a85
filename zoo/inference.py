"""Turning a network into one that only translates, in the form that is fastest on its device."""

from zoo.architecture import Architecture
from zoo.runtime import Runtime


def prepare(network: Architecture, runtime: Runtime) -> Architecture:
    """Change the network in place. It cannot be trained or saved afterwards."""
    return network.requires_grad_(False).eval().to(runtime.device, runtime.dtype)
