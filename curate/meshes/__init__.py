"""3D scans to frontal views, landmarks and surface measures. Needs the `mesh` extra."""
