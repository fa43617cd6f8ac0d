"""Readers, tokens, triples, vocabulary and word vectors."""
