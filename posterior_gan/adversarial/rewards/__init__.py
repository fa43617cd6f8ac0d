"""What each system pays the generator for. `reward: NAME` in params.yaml means NAME.py here."""
