"""A file for each metric. Every file here is used, so each imports slow libraries only to score."""
