"""What each system pays the generator for."""
