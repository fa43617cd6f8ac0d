"""Posterior-GAN and its rivals for dialogue generation."""
