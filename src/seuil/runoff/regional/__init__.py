"""The regional network, which predicts the storage model of a catchment from its descriptors."""
