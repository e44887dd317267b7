"""Versioned, cleaned data sets, each a Hugging Face dataset repository as it stands."""
