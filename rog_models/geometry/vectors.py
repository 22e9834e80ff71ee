"""Single vectors and matrices for kernels. They are tuples, which stay in the processor's registers."""

import math

import numpy as np

from rog_models.jit import Array, inner

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]  # Rows.

AXES: Matrix = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
X, Y, Z = AXES
ZERO: Vector = 0.0, 0.0, 0.0


@inner
def vector(a: Array) -> Vector:
    return np.float64(a[0]), np.float64(a[1]), np.float64(a[2])


@inner
def matrix(a: Array) -> Matrix:
    return vector(a[0]), vector(a[1]), vector(a[2])


@inner
def put(a: Array, v: Vector) -> None:
    a[0], a[1], a[2] = v


@inner
def put_matrix(a: Array, M: Matrix) -> None:
    put(a[0], M[0])
    put(a[1], M[1])
    put(a[2], M[2])


@inner
def clamped(value: float, low: float, high: float) -> float:
    """NaN gives `low`, so that the result is safe as an index."""
    return (value if value < high else high) if value > low else low


@inner
def boxed(v: Vector, box: Array) -> Vector:
    """The nearest point of a box, given as its (2, 3) lowest and highest corners."""
    low, high = vector(box[0]), vector(box[1])
    return clamped(v[0], low[0], high[0]), clamped(v[1], low[1], high[1]), clamped(v[2], low[2], high[2])


@inner
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inner
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def scaled(v: Vector, factor: float) -> Vector:
    return v[0] * factor, v[1] * factor, v[2] * factor


@inner
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    return start[0] + amount * direction[0], start[1] + amount * direction[1], start[2] + amount * direction[2]


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def norm(v: Vector) -> float:
    return math.sqrt(dot(v, v))


@inner
def squared_distance(a: Vector, b: Vector) -> float:
    return dot(sub(a, b), sub(a, b))


@inner
def unit(v: Vector) -> Vector:
    return scaled(v, 1 / (norm(v) + 1e-12))


@inner
def times(M: Matrix, v: Vector) -> Vector:
    return dot(M[0], v), dot(M[1], v), dot(M[2], v)


@inner
def transposed(M: Matrix) -> Matrix:
    return (M[0][0], M[1][0], M[2][0]), (M[0][1], M[1][1], M[2][1]), (M[0][2], M[1][2], M[2][2])


@inner
def product(A: Matrix, B: Matrix) -> Matrix:
    columns = transposed(B)
    return times(columns, A[0]), times(columns, A[1]), times(columns, A[2])


@inner
def rotation_z(yaw: float) -> Matrix:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return (cos, -sin, 0.0), (sin, cos, 0.0), Z


@inner
def exp_and_jacobian(rotvec: Vector) -> tuple[Matrix, Matrix]:
    """exp(r), and the J for which exp(r + d) = exp(J d) exp(r) to first order."""
    s = dot(rotvec, rotvec)
    if s < 1:  # Taylor's series, which are quicker, and exact near zero.
        b = 1 / 2 - s * (1 / 24 - s * (1 / 720 - s * (1 / 40_320 - s * (1 / 3_628_800))))
        c = 1 / 6 - s * (1 / 120 - s * (1 / 5_040 - s * (1 / 362_880 - s * (1 / 39_916_800))))
    else:
        angle = math.sqrt(s)
        b, c = (1 - math.cos(angle)) / s, (1 - math.sin(angle) / angle) / s
    return _series(rotvec, 1 - c * s, b), _series(rotvec, b, c)


@inner
def exp_map(rotvec: Vector) -> Matrix:
    """The rotation about `rotvec` by its length."""
    return exp_and_jacobian(rotvec)[0]


@inner
def rotvec_of(R: Matrix) -> Vector:
    """The inverse of `exp_map`, for angles short of a half turn."""
    sine = (R[2][1] - R[1][2]) / 2, (R[0][2] - R[2][0]) / 2, (R[1][0] - R[0][1]) / 2
    length = norm(sine) + 1e-12
    return scaled(sine, math.atan2(length, (R[0][0] + R[1][1] + R[2][2] - 1) / 2) / length)


@inner
def _series(r: Vector, a: float, b: float) -> Matrix:
    """I + a K + b K K, where K takes the cross product with r."""
    x, y, z = r
    diagonal = 1 - b * dot(r, r)
    return (
        along((diagonal, -a * z, a * y), r, b * x),
        along((a * z, diagonal, -a * x), r, b * y),
        along((-a * y, a * x, diagonal), r, b * z),
    )
