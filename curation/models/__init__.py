"""Language models. They need the `models` extra, which is imported only when one is used."""
