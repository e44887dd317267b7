"""Work that spans the stages: `run`, `demo`, `status`, `show`, `export` and the report."""
