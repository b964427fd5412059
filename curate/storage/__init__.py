"""The manifests on disk: their paths, commits, facts, releases, erasure and migrations."""
