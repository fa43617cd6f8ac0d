"""Around the pipeline: new copies of it, and pull requests to it."""
