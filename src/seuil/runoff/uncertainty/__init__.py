"""Distribution of the true flow around a simulation, for sampling and gap filling."""
