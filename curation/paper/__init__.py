"""Tables, figures, a paragraph of method and BibTeX, for a paper about a release."""
