"""Flow forecasts for every model kind: the simulation, updated with the latest observed flows.

A *lane* is one weather scenario of a vectorised run. A *case* is one pair of an issue step and a
lead. A *normalised* flow or precipitation is divided by its mean over the training period.
"""
