"""Items with their votes, the checks, and the policy that gives each item a status."""
