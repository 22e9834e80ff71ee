import pytest

from rog_models.geometry.reading import load_mesh


@pytest.fixture
def load(tmp_path):
    """Write a file of a kind such as "obj" or "ply_ascii", and load it."""

    def load(kind, data, **options):
        path = tmp_path / f"椅子 größe.{kind.partition('_')[0].upper()}"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return load_mesh(path, **options)

    return load
