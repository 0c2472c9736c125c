"""A simulated outdoor shop whose truth is known, for the demo, the tests and the benchmarks."""

from trodden.simulate.simulation import Simulation, simulate
from trodden.simulate.site import HOST, KINDS, PLANTED, Planted

__all__ = ["HOST", "KINDS", "PLANTED", "Planted", "Simulation", "simulate"]
