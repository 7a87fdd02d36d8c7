"""Drafting a card, and suggesting and auditing meanings."""
