"""Errors, files, paths and progress: what every layer needs."""
