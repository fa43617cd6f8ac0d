"""Metrics, significance, human ranking and the report."""
