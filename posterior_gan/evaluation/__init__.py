"""The metrics of replies, and the judges."""
