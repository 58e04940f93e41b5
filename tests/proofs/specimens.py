"""States with known answers, and checks that use nothing from the package's checker."""

import numpy as np

from sepcat.proofs.claims import Claim
from sepcat.proofs.classify import classify_states
from sepcat.states.algebra import hermitian_part, product_kets, projector, with_white_noise
from sepcat.states.dims import Dims
from sepcat.states.families import family_state
from sepcat.states.sampling import random_kets, random_unitaries
from sepcat.verdicts import Effort, Verdict

QUBITS, QUTRITS = Dims(2, 2), Dims(3, 3)
TILES = family_state("tiles")


def werner(visibility):
    return with_white_noise(projector(np.array([0, 1, -1, 0]) / np.sqrt(2) + 0j), visibility)


def mixture_of(weights, kets_a, kets_b):
    kets = product_kets(*(kets / np.linalg.norm(kets, axis=1, keepdims=True) for kets in (kets_a, kets_b)))
    return hermitian_part((kets.T * (weights / weights.sum())) @ kets.conj()).astype(complex)


def product_mixture(dims, terms, seed):
    rng = np.random.default_rng([seed, terms])
    return mixture_of(rng.dirichlet(np.ones(terms)), random_kets(rng, terms, dims.a), random_kets(rng, terms, dims.b))


def padded(rho, dims, larger):
    embedding = np.kron(np.eye(larger.a, dims.a), np.eye(larger.b, dims.b))
    return embedding @ rho @ embedding.T


def rotated(rho, dims, seed):
    rng = np.random.default_rng(seed)
    local = np.kron(*(random_unitaries(rng, 1, side)[0] for side in dims))
    return hermitian_part(local @ rho @ local.conj().T)


def assert_rebuilds(certificate, rho):
    weights, kets_a, kets_b = certificate.weights, certificate.kets_a, certificate.kets_b
    assert weights.min() >= 0
    assert np.allclose(np.linalg.norm(kets_a, axis=1), 1) and np.allclose(np.linalg.norm(kets_b, axis=1), 1)
    terms = (w * np.outer(np.kron(a, b), np.kron(a, b).conj()) for w, a, b in zip(weights, kets_a, kets_b, strict=True))
    assert np.linalg.norm(sum(terms) - rho) <= 1e-10


def classified(rho, dims, uncertainty=0.0, effort=Effort.NORMAL):
    """The result for one state, once its certificate has been seen to prove it."""
    (result,) = classify_states(rho[None], dims, uncertainty, effort)
    assert (result.reason is not None) == (result.verdict == Verdict.UNDECIDED)
    if result.verdict != Verdict.UNDECIDED:
        assert Claim(rho, dims, result.verdict, result.certificate, uncertainty).check().ok
    if result.verdict == Verdict.SEPARABLE:
        assert_rebuilds(result.certificate, rho)
    if result.verdict == Verdict.ENTANGLED:
        witness = result.certificate.witness
        assert -np.trace(witness @ rho).real / np.linalg.norm(witness) > max(uncertainty, 2e-10)
    return result
