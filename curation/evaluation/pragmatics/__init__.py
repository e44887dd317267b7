"""Five metrics of pragmatic competence."""
