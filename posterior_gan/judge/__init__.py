"""The judge: a frozen language model reads a conversation, and small regressions score it."""
