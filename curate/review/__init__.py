"""Everything that touches FiftyOne. Its database is only a view of the manifests."""
