"""The five corpora and users' own tables, in one schema."""
