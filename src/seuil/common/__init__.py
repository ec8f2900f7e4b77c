"""Errors, messages, validation and file handling that every other package uses."""
