"""What every other folder stands on: the schema, the tasks, text, errors and files."""
