"""Reasoning about meanings and labels, from what a model sees in them."""
