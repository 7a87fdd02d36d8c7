"""Scores as each benchmark computes them, and submissions."""
