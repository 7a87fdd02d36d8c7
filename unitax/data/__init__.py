"""Dataset cards, finding and reading their files, and training samples."""
