"""The leaderboard and the HTML pages."""
