"""What Ringi keeps for Slack: links, the places of its messages, and the queue of updates."""
