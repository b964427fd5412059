"""The names by which our files are known."""

STATE_FILE = "curate.json"
REPORT_FILE = "report.html"
EXPORT_MARKER = ".curate-export"
EXPORT_INDEX = "index.parquet"
ASSIGNMENTS = "facts/places"  # For each split, the side that every sample was ever given.
PLAN_FILE = "plan.json"
