"""Formal neurons and their activation functions."""

from seuil.neurons.activations import ACTIVATIONS, Activation, get_activation
from seuil.neurons.radial import RadialNeuron
from seuil.neurons.sigma_pi import SigmaPiNeuron
from seuil.neurons.weighted import Neuron

__all__ = ["ACTIVATIONS", "Activation", "Neuron", "RadialNeuron", "SigmaPiNeuron", "get_activation"]
