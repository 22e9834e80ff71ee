# An object's surface, in metres with Z up. The arrays are flat because that is far quicker to deliver.

# Names the mesh as it was sent: the first 16 hex digits of the SHA-256 of `vertices` and then `faces`,
# both little-endian.
string hash
float32[] vertices  # x, y, z of each vertex
uint32[] faces      # three vertex indices for each triangle
