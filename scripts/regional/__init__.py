"""Training of the regional network. `python -m scripts.regional --help` describes the command."""
