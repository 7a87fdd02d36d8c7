"""The run folder and its configuration."""
