"""The commands. Heavy imports happen inside a command, so that --help stays instant."""
