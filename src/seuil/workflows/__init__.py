"""Complete jobs, from input files to results on disk: one module for each command."""
