"""A character stood upright at unit height, and its bones as the one tree that its skin shows.

Rigs that were made for animators often have feet that hang from the root, or limbs that hang from control bones. Their
files' trees do not say what moves with what, so such loose bones are linked to the bone whose skin they continue.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np
from scipy.spatial import KDTree

from rog_models.errors import InputError
from rog_tools.avatar.rig import Array, Rig, affine
from rog_tools.avatar.skin import Skin


@dataclass(frozen=True)
class LayoutTuning:
    """Lengths are shares of the character's height."""

    middle: float = 0.02  # From the plane of symmetry, within which a bone is on neither side.
    twin: float = 0.06  # From a bone's mirror image, within which another is its twin.
    mirrored: float = 0.02  # The same, when planes of symmetry are compared.
    floor: float = 0.04  # Above the soles, under which a bone in the middle is a root and no part of the body.
    astray: float = 0.15  # From its own skin, beyond which a bone's place says nothing.
    hop: float = 0.01  # What each step through the file's tree adds to the distance between two bones,
    most_hops: int = 6  # up to this many.
    most_loose: int = 500  # Trees of bones that hang from none with skin.
    most_planes: int = 200  # Of symmetry, that are tried.


TUNING = LayoutTuning()


@dataclass(frozen=True)
class Layout:
    """Z is up, the soles are at 0 and the crown at 1, and the plane y = 0 divides the two sides."""

    rig: Rig
    skin: Skin
    T_layout_file: Array

    @classmethod
    def of(cls, rig: Rig, skin: Skin, up: Array, left: Array, middle: Array) -> "Layout":
        """From two unit vectors at right angles, and a point between the two sides, in the file's world."""
        axes = np.array([np.cross(left, up), left, up])
        heights = skin.points @ up
        size = max(np.ptp(heights), 1e-12)
        transform = affine(axes / size, -np.array([*axes[:2] @ middle, heights.min()]) / size)
        return cls(rig.moved(transform), skin.moved(transform), transform)

    @cached_property
    def bones(self) -> list[int]:
        """The nodes that have skin of their own, parents first."""
        is_root = lambda node: not self.side(node) and self.rig.position(node)[2] < TUNING.floor  # noqa: E731
        parents = set(self.rig.parents.values())
        return [n for n in self.rig.parents if n in self.skin.by_owner and not (n in parents and is_root(n))]

    def side(self, node: int) -> int:
        """1 on the side of +Y, -1 on the other, and 0 in the middle."""
        y = self.rig.world[node, 1, 3]
        return int(np.sign(y)) if abs(y) > TUNING.middle else 0

    def below(self, node: int) -> Array:
        """The (N, 3) vertices that move with a node."""
        return self.skin.points[self.skin.following(self.rig.subtree(node))]

    def has_twin(self, node: int) -> bool:
        """Whether a bone lies near the mirror image of this one. What a hand holds has none."""
        gaps = np.linalg.norm(self.rig.world[self.bones, :3, 3] - self.rig.position(node) * (1, -1, 1), axis=1)
        return bool(gaps.min() < TUNING.twin)

    def branches(self, node: int) -> list[int]:
        """The children of a node that have skin somewhere below them."""
        return [child for child, parent in self.rig.parents.items() if parent == node and child in self._with_skin]

    @cached_property
    def _with_skin(self) -> set[int]:
        return {each for node in self.bones for each in (node, *self.rig.ancestors(node))}

    def relinked(self, links: dict[int, int]) -> "Layout":
        return replace(self, rig=self.rig.relinked(links)) if links else self

    def linked(self, hips: int | None = None) -> "Layout":
        """With all bones in the tree below the hips, which by default is the largest tree that starts in the middle."""
        bones = set(self.bones) - set(() if hips is None else self.rig.ancestors(hips)) | ({hips} - {None})
        top_of: dict[int, int] = {}
        for node, parent in self.rig.parents.items():
            if parent in top_of or node in bones:
                top_of[node] = top_of.get(parent, node)
        trees: dict[int, list[int]] = {top: [] for top in top_of.values()}
        for node in self.bones:
            trees.get(top_of.get(node, -1), []).append(node)
        if len(trees) < 2:
            return self
        if len(trees) > TUNING.most_loose:
            raise InputError(
                f"over {TUNING.most_loose} of its bones hang from none with skin. Export them as one tree."
            )
        if hips is None:
            hips = max(trees, key=lambda n: (not self.side(n), len(trees[n]), -abs(self.rig.position(n)[2] - 0.5)))
        return self.relinked(self._links(trees.pop(hips) or [hips], trees))

    def _links(self, joined: list[int], loose: dict[int, list[int]]) -> dict[int, int]:
        """Kruskal's algorithm: link loose trees by their tops, the shortest links first, unless that makes a loop."""
        tops, links = list(loose), dict[int, int]()
        tree_of = dict.fromkeys(joined, -1) | {bone: top for top, own in loose.items() for bone in own}
        bones, lines = list(tree_of), {node: {node, *self.rig.ancestors(node)} for node in tree_of}
        places, sides = np.array([self._place(top) for top in tops]), np.array([self._skin_side(top) for top in tops])
        costs = np.array([self._gaps(bone, places) for bone in bones])
        costs += TUNING.hop * np.minimum(
            [[len(lines[b] ^ lines[top]) for top in tops] for b in bones], TUNING.most_hops
        )
        costs += [
            (sides != side) & bool(side) for side in map(self._skin_side, bones)
        ]  # A body's height, to cross over.
        for row, column in zip(*np.unravel_index(costs.argsort(axis=None, kind="stable"), costs.shape), strict=True):
            top, tree = tops[column], tree_of[bones[row]]
            while top not in links and tree in links:
                tree = tree_of[links[tree]]
            if top not in links and tree != top:
                links[top] = bones[row]
        return links

    def _skin_side(self, node: int) -> int:
        """Like `side`, but a bone that starts in the middle, as a clavicle may, is on the side of its skin."""
        y = self.skin.by_owner[node][:, 1].mean() if node in self.skin.by_owner else 0.0
        return self.side(node) or (int(np.sign(y)) if abs(y) > TUNING.twin else 0)

    def _place(self, node: int) -> Array:
        """Where a bone joins the body."""
        head, own = self.rig.position(node), self.skin.by_owner[node]
        return head if np.linalg.norm(own - head, axis=1).min() < TUNING.astray else own.mean(axis=0)

    def _gaps(self, bone: int, points: Array) -> Array:
        """From (N, 3) points to a bone, which runs from its node through the middle of its skin and as far again."""
        head = self.rig.position(bone)
        own = self.skin.by_owner.get(bone, head[None])
        along = 2 * (own.mean(axis=0) - head)
        shares = np.clip((points - head) @ along / max(along @ along, 1e-12), 0, 1)
        return np.linalg.norm(points - head - shares[:, None] * along, axis=1)


def possible_layouts(rig: Rig, skin: Skin, R_file_bind: Array) -> Iterator[Layout]:
    """The ways in which a character of unknown bones may stand. The nearest to glTF's, with Y up, comes first."""
    left, middle = _plane_of_symmetry(rig, skin, R_file_bind)
    axes = np.r_[R_file_bind.T, -R_file_bind.T]
    ups = [*sorted(axes, key=lambda axis: -axis[1]), np.array((0.0, 1, 0))]
    for up in (up for up in ups if abs(up @ left) < 0.5):
        level = left - (left @ up) * up
        yield Layout.of(rig, skin, up, level / np.linalg.norm(level), middle).linked()


def _plane_of_symmetry(rig: Rig, skin: Skin, R_file_bind: Array) -> tuple[Array, Array]:
    """The normal and a point of the plane that mirrors the most bones onto others.

    It is looked for along the axes, and between bones that are alike in their depth and the size of their subtrees.
    """
    bones = list(skin.by_owner)
    points, reach = rig.world[bones, :3, 3], TUNING.mirrored * np.ptp(skin.points, axis=0).max()
    sizes = Counter(above for node in bones for above in rig.ancestors(node))
    alike: dict[tuple[int, int], list[Array]] = {}
    for node, point in zip(bones, points, strict=True):
        alike.setdefault((-sizes[node], sum(1 for _ in rig.ancestors(node))), []).append(point)
    pairs = (pair for key in sorted(alike) for pair in combinations(alike[key], 2))
    planes = [(axis, np.median(points, axis=0)) for axis in R_file_bind.T]
    for first, second in islice(pairs, TUNING.most_planes):
        if (gap := np.linalg.norm(first - second)) > reach:
            planes.append(((first - second) / gap, (first + second) / 2))
    tree = KDTree(points)

    def symmetry(plane: tuple[Array, Array]) -> float:
        offsets = (points - plane[1]) @ plane[0]
        misses, twins = tree.query(points - 2 * np.outer(offsets, plane[0]))
        worth = np.zeros(len(points))  # Several fingers that fall on one toe count once.
        np.maximum.at(worth, twins, np.abs(offsets) * (np.abs(offsets) > reach) / (1 + (misses / reach) ** 2))
        return float(worth.sum())

    return max(planes, key=symmetry)
