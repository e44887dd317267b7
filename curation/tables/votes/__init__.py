"""The one reader of votes: from any table or export to an item, an annotator and a label."""
