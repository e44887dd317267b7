"""Tell a direct reply to a yes/no question from one that implies its answer. It is for English."""
