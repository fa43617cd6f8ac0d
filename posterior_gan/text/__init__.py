"""Triples on disk, tokens, the vocabulary and masking."""
