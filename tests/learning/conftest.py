from types import SimpleNamespace

import pytest

from sepcat.hulls.hull import Hull
from sepcat.states.algebra import min_pt_eigenvalue
from sepcat.states.dims import Dims
from sepcat.states.sampling import random_states


@pytest.fixture(scope="session")
def qubits():
    """Two-qubit states with exact labels and alphas: `seen` to train on, and `unseen` to test on."""
    dims = Dims(2, 2)
    hull = Hull.random(dims, 500, seed=1)

    def labelled(count, seed):
        rhos = random_states(dims, count, seed)
        return SimpleNamespace(rhos=rhos, alphas=hull.solve(rhos).alpha, entangled=min_pt_eigenvalue(rhos, dims) < 0)

    return SimpleNamespace(dims=dims, hull=hull, seen=labelled(1500, 1), unseen=labelled(4500, 2))
