"""How large a mesh may be. The readers check these before they allocate, so that they bound memory and time."""

from rog_models.errors import MeshError

MAX_TRIANGLES = 5_000_000  # Counting every instance.
MAX_VERTICES = 50_000_000  # Likewise, and counting those that no triangle uses.
MAX_PARTS = 20_000
MAX_NODES = 500_000  # Of a scene graph, counting every instance.
MAX_FILE_BYTES = 1 << 30  # Of the mesh file, of all the files that it names together, and of an archive once unpacked.
MAX_TEXT_LINES = 60_000_000  # An ASCII STL has seven for each triangle.
MAX_NUMBERS = 200_000_000  # In one list of a text file.
MAX_XML_TAGS = 12_000_000  # A 3MF has one for each triangle and vertex.
MAX_TEXTURE_PIXELS = 1 << 29  # Of all images together: eight of 8192 x 8192.


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise MeshError(f"The mesh has {count:,} {things} and the limit is {limit:,}. Simplify it.")


def check_triangle_count(count: int) -> None:
    check_limit(count, MAX_TRIANGLES, "triangles")
