"""The rules, with no input or output: schemas, decisions, consent, findings and resolving."""
