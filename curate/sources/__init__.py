"""Lists a source and reads a sample's bytes. Nothing else opens a source file."""
