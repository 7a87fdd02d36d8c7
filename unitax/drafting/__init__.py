"""Drafting a card from a folder of labelled images."""
