"""What the faces show: the chosen faces, copies, clusters and subjects, as one frozen value."""
