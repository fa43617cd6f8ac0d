"""Speed and memory, measured. Nothing here is a test."""
