"""What the review panel shows, and what an answer to it decides. Nothing here knows FiftyOne."""
