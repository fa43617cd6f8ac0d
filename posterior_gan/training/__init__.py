"""Batches, likelihood training, the adversarial loop, rewards and checkpoints."""
