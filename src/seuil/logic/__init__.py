"""Exact threshold logic: single neurons, circuits, recurrent networks and Turing machines."""

lazy from seuil.logic.automaton import Acceptor, from_automaton
lazy from seuil.logic.circuit import Circuit, Gate
lazy from seuil.logic.formats import load_circuit, to_blif, to_json, to_verilog
lazy from seuil.logic.function import Function
lazy from seuil.logic.looped import LoopedNetwork, counter, latch, serial_adder
lazy from seuil.logic.neuron import NotThreshold, ThresholdNeuron
lazy from seuil.logic.polynomial import PolynomialNeuron, sigma_pi
lazy from seuil.logic.realization import realize
lazy from seuil.logic.regex import from_regex
lazy from seuil.logic.synthesis import synthesize
lazy from seuil.logic.turing import TuringNetwork, from_turing

__all__ = [
    "Acceptor",
    "Circuit",
    "Function",
    "Gate",
    "LoopedNetwork",
    "NotThreshold",
    "PolynomialNeuron",
    "ThresholdNeuron",
    "TuringNetwork",
    "counter",
    "from_automaton",
    "from_regex",
    "from_turing",
    "latch",
    "load_circuit",
    "realize",
    "serial_adder",
    "sigma_pi",
    "synthesize",
    "to_blif",
    "to_json",
    "to_verilog",
]
