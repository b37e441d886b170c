"""What makes a model: labels, pools and their compiled members, and the committee."""
