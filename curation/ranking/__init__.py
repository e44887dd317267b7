"""The queue of suspects: evidence from `signals/`, combined into two scores for each item."""
