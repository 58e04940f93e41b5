"""Real QuTiP and Qiskit objects, against each library's own partial trace."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from sepcat.errors import InputError
from sepcat.states.algebra import arrange, min_pt_eigenvalue
from sepcat.states.intake import as_states, as_states_by_cut


def test_qutip_objects_bring_their_dims():
    qutip = pytest.importorskip("qutip")
    ket = qutip.rand_ket([3, 2, 2], seed=1)
    for given, count in ((ket, 1), (ket.dag(), 1), (ket.proj(), 1), ([ket] * 12, 12), ([ket, ket.proj()], 2)):
        batch, single = as_states(given, trace_out=[1])
        assert (batch.split.shape, single) == ("3x2", count == 1)
        assert_allclose(batch.rho, [ket.ptrace([0, 2]).full()] * count, atol=1e-15)
    assert not as_states([ket], "3x4")[1]
    for given, dims, cause in (
        (ket, "4x3", "contradict"),
        (qutip.to_super(qutip.sigmax()), None, "not a state"),
        ([qutip.rand_dm([2, 3], seed=1), qutip.rand_dm([3, 2], seed=1)], None, "differ in their dims"),
    ):
        with pytest.raises(InputError, match=cause):
            as_states(given, dims)


def test_qiskit_qubits_keep_their_numbers():
    qiskit = pytest.importorskip("qiskit")
    info = pytest.importorskip("qiskit.quantum_info")
    circuit = qiskit.QuantumCircuit(3)
    circuit.h(0)
    circuit.cx(0, 1)
    for state in (info.Statevector(circuit), info.DensityMatrix(circuit)):
        batches, _ = as_states_by_cut(state, cut="all")
        least = {one.split.cut: min_pt_eigenvalue(arrange(one.rho, one.split), one.split.dims)[0] for one in batches}
        assert least == pytest.approx({"0:1,2": -0.5, "0,1:2": 0, "0,2:1": -0.5})
        with pytest.raises(InputError, match="name its qubits"):
            as_states(state, (2, 4))


def test_qiskit_qudits():
    info = pytest.importorskip("qiskit.quantum_info")
    state = info.random_density_matrix((2, 3, 4), seed=1)
    batch, _ = as_states([state, state], trace_out=[0])
    assert batch.split.shape == "3x4"
    assert_allclose(batch.rho[1], info.partial_trace(state, [0]).reverse_qargs().data, atol=1e-15)
    undivided = info.random_density_matrix(6, seed=1)
    assert_allclose(as_states(undivided, "2x3")[0].rho[0], undivided.data, atol=1e-15)


def test_sparse_matrices_and_fractions():
    for given in (scipy.sparse.eye_array(4) / 4, np.diag([Fraction(1, 4)] * 4)):
        assert_allclose(as_states(given)[0].rho, [np.eye(4) / 4])
