"""Three drawn datasets whose labels disagree."""
