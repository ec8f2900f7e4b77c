"""Quality control with a model: the stage between a record and every use of it."""
