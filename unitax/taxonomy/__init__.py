"""From class meanings to universal classes and their graph."""
