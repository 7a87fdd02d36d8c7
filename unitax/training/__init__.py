"""Recipes, the step loop and its distribution over devices."""
