import numpy as np
import pytest

from sepcat.errors import InputError
from sepcat.hulls.hull import Hull
from sepcat.reports.slices import figure_3_coordinate, slice_through
from sepcat.states.dims import Dims
from sepcat.states.families import family_state
from sepcat.states.sampling import random_states

QUBITS, QUTRITS = Dims(2, 2), Dims(3, 3)


def test_the_ray_to_a_bell_state_has_its_known_boundaries():
    bell, other = family_state("bell"), random_states(QUBITS, 1, 0)[0]
    section = slice_through(bell, other, QUBITS, hull=Hull.random(QUBITS, 500), extensions=(2, 3), rays=8)
    along = [radii[0] for radii in (section.states, *section.extendible.values(), section.ppt, section.separable)]
    # A Werner state has a k-extension up to visibility (k + 2) / 3k.
    np.testing.assert_allclose(along / section.points[0, 0], [1, 2 / 3, 5 / 9, 1 / 3, 1 / 3], rtol=1e-6)
    nested = [section.hull, section.separable, section.extendible[3], section.extendible[2], section.states]
    assert np.diff(nested, axis=0).min() > -1e-6
    assert np.linalg.norm(section.points[0] - section.points[1]) == pytest.approx(np.linalg.norm(bell - other))


def test_tiles_lies_between_the_separable_and_ppt_boundaries():
    section = slice_through(family_state("tiles"), family_state("isotropic", d=3), QUTRITS, extensions=(), rays=8)
    assert section.separable[0] / section.points[0, 0] == pytest.approx(0.864812, abs=1e-4)
    assert section.ppt[0] == pytest.approx(section.points[0, 0])
    assert (section.separable <= section.ppt + 1e-9).all()


def test_states_that_span_no_plane_are_refused():
    bell, centre = family_state("bell"), np.eye(4) / 4
    for first, second in (bell, bell), (centre, bell), (bell, (bell + centre) / 2):
        with pytest.raises(InputError, match="span no plane"):
            slice_through(first, second, QUBITS)
    with pytest.raises(InputError, match="same dims"):
        slice_through(bell, family_state("tiles"), QUBITS)


@pytest.mark.parametrize(("dims", "scale"), [(QUBITS, 1 / np.sqrt(2)), (QUTRITS, np.sqrt(3) / 2)])
def test_figure_3_uses_the_papers_operators(dims, scale):
    rhos, operator = random_states(dims, 5, 0), np.diag(np.pad([scale, -scale], (0, dims.n - 2)))
    np.testing.assert_allclose(figure_3_coordinate(rhos, dims), np.einsum("kij,ji->k", rhos, operator).real)
