"""A pretrained causal language model, as the generator and both discriminators."""
