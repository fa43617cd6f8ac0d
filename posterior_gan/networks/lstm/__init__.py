"""The papers' networks, trained from nothing."""
