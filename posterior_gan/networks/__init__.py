"""The encoder-decoder, the classifier, the language model and decoding."""
