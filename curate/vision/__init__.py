"""Bytes to pixels, hashes, faces, crops, embeddings and quality; and the model packs."""
