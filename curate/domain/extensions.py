"""The endings of the files that can be samples."""

IMAGES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".heic", ".heif", ".avif", ".jp2"),
)
SCANS = (".obj", ".ply", ".stl", ".glb", ".off")
ANY = "|".join(ending[1:] for ending in (*IMAGES, *SCANS))  # For a regular expression.
TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
ARCHIVES = (".zip", *TARS, ".rec", ".bin", ".parquet")  # Files that may hold samples.
