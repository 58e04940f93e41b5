"""The paper's Gell-Mann rows, labels and hulls, and Pauli correlation tables."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from sepcat.errors import InputError
from sepcat.formats.hull_files import read_hull, write_hull
from sepcat.formats.options import ReadOptions
from sepcat.states.algebra import product_kets, projector
from sepcat.states.gellmann import features
from sepcat.states.sampling import random_kets

SIGMA = {"I": np.eye(2), "X": np.array([[0, 1], [1, 0]]), "Y": np.array([[0, -1j], [1j, 0]]), "Z": np.diag([1, -1])}


def generator(size, j, k):
    """Symmetric above the diagonal, antisymmetric below it, and diagonal on it."""
    if j == k:
        return np.diag([1] * j + [-j] + [0] * (size - j - 1)) * np.sqrt(2 / (j * (j + 1)))
    matrix = np.zeros((size, size), complex)
    matrix[j, k] = 1 if j < k else 1j
    return matrix + matrix.conj().T


@pytest.mark.parametrize(
    ("ordering", "cells"),
    [
        ("paper", "01 02 03 12 13 23 10 20 30 21 31 32 11 22 33"),
        ("dsa", "11 22 33 01 02 03 12 13 23 10 20 30 21 31 32"),
        ("standard", "01 10 11 02 20 12 21 22 03 30 13 31 23 32 33"),
        ("grid-rows", "01 02 03 10 11 12 13 20 21 22 23 30 31 32 33"),
        ("grid-columns", "10 20 30 01 11 21 31 02 12 22 32 03 13 23 33"),
    ],
)
def test_orderings_and_scales(tmp_path, states, read, ordering, cells):
    stack = states(7)
    basis = [generator(4, int(j), int(k)) for j, k in cells.split()]
    expectations = np.einsum("kij,gji->kg", stack, basis).real
    for scale, factor in (("expectation", 1), ("paper", np.sqrt(4 / 6))):
        np.save(tmp_path / "rows.npy", factor * expectations)
        assert_allclose(read(tmp_path / "rows.npy", ordering=ordering, scale=scale).rho, stack, atol=1e-15)


def test_the_papers_training_file_needs_its_conventions_stated(tmp_path, states, read):
    path, stack = tmp_path / "train.mat", states(20, 9)
    scipy.io.savemat(path, {"points": features(stack), "label": np.arange(20)[:, None] % 2, "alpha": np.ones((20, 1))})
    for options, cause in (
        ({}, "--ordering"),
        ({"dims": "3x3"}, "--ordering"),
        ({"form": "gellmann"}, "wrong guess"),
        ({"ordering": "paper", "labels": "label"}, "--label-values"),
        ({"ordering": "paper", "labels": "label", "label_values": "1=separable,-1=entangled"}, "label 0 is not"),
        ({"ordering": "paper", "labels": "points", "variable": "points"}, "1600 labels for 20 states"),
        ({"ordering": "dsa"}, "once rebuilt has a negative eigenvalue"),
    ):
        with pytest.raises(InputError, match=cause):
            read(path, **options)
    batch = read(path, ordering="paper", labels="label", label_values="1=separable,0=entangled")
    assert_allclose(batch.rho, stack, atol=1e-15)
    assert batch.labels == ["entangled", "separable"] * 10


def test_rounded_rows_with_a_label_column(tmp_path, read):
    pure = projector(random_kets(np.random.default_rng(0), 50, 4))
    table = pd.DataFrame(features(pure).round(4)).add_prefix("x").assign(kind=["Entangled", ""] * 25)
    table.to_csv(tmp_path / "rows.csv")
    batch = read(tmp_path / "rows.csv", ordering="paper", labels="kind")
    assert (np.linalg.norm(batch.rho - pure, axis=(1, 2)) <= batch.uncertainty).all()
    assert np.median(batch.uncertainty) == pytest.approx(np.sqrt(15 * 3 / 4) * 0.5e-4)
    assert batch.labels == ["entangled", None] * 25


def test_pauli_tables(tmp_path, rho, read):
    path = tmp_path / "table.csv"
    named = {a + b: np.trace(rho @ np.kron(SIGMA[a], SIGMA[b])).real for a in "IZXY" for b in "ZYXI"}
    square = pd.DataFrame({b: {a: named[a + b] for a in "IXYZ"} for b in "IXYZ"})
    for content in (
        square.to_csv(header=False, index=False),
        square.loc[list("ZXYI"), list("XYZI")].to_csv(),
        pd.DataFrame([named]).to_csv(index=False),
        pd.Series(named).drop("II").to_csv(header=["value"]),
    ):
        path.write_text(content)
        assert_allclose(read(path, form="pauli").rho, [rho], atol=1e-15)
    for content, cause in (
        (square.iloc[1:, 1:].to_csv(), "do not fix a state"),
        (pd.DataFrame([named]).drop(columns="XZ").to_csv(index=False), "Missing: XZ"),
    ):
        path.write_text(content)
        with pytest.raises(InputError, match=cause):
            read(path, form="pauli")


@pytest.fixture
def kets():
    rng = np.random.default_rng(1)
    return random_kets(rng, 2000, 2), random_kets(rng, 2000, 3)


@pytest.mark.parametrize("suffix", ["npz", "mat", "h5"])
def test_a_hull_comes_back_bit_for_bit_and_from_its_points(tmp_path, kets, suffix):
    path, origin = tmp_path / f"hull.{suffix}", ["random", "facet"] * 1000
    write_hull(path, *kets, origin)
    hull = read_hull(path)
    assert_array_equal(hull.kets_a, kets[0])
    assert_array_equal(hull.kets_b, kets[1])
    assert hull.origin == origin
    hull = read_hull(path, ReadOptions(variable="points", ordering="paper", dims="2x3"))
    assert_allclose(projector(product_kets(hull.kets_a, hull.kets_b)), projector(product_kets(*kets)), atol=1e-14)


def test_hull_points_must_be_pure_product_states(tmp_path, kets):
    path, points = tmp_path / "hull.npy", features(projector(product_kets(*kets)))
    np.save(path, points.round(6))
    assert len(read_hull(path, ReadOptions(ordering="paper", dims="2x3")).kets_a) == 2000
    for options in (ReadOptions(ordering="standard", dims="2x3"), ReadOptions(ordering="paper", dims="3x2")):
        with pytest.raises(InputError, match="position 0 does not rebuild"):
            read_hull(path, options)
    points[1900] *= 0.999
    np.save(path, points)
    with pytest.raises(InputError, match="position 1900 does not rebuild"):
        read_hull(path, ReadOptions(ordering="paper", dims="2x3"))
