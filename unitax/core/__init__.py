"""What every other package needs: errors, names, YAML with line numbers, and files."""
