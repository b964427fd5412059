"""Walk a folder, plan what is new, measure it on an executor, and store the facts."""
