"""Rechecks a certificate, or a whole exported claim. Neither function raises: a fault comes back as a reason."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sepcat.arrays import Array
from sepcat.proofs.checker.findings import ROUNDING, Findings, any_numbers, field, number, numbers
from sepcat.proofs.checker.separable import check_ball, check_decomposition, check_ppt
from sepcat.proofs.checker.witnesses import check_witness
from sepcat.verdicts import MARGIN_FLOOR

FORMAT = "sepcat-claim/1"
# How far a claim's matrix may be from trace 1 and from positive. Any more, and a witness could detect that defect.
STATE_TOLERANCE = MARGIN_FLOOR / 2
# Another machine's rounding moves 1/t by less than this, so a bound may be overstated by as much, short of doubling.
BOUND_TOLERANCE = 1e-12


def check_certificate(rho: Array, dims: tuple[int, int], certificate: object) -> Findings:
    """Everything that `certificate`, a mapping of its fields, proves about the Hermitian matrix `rho`."""
    try:
        with np.errstate(all="ignore"):
            return _check_kind(rho, *dims, certificate)
    except (ValueError, ArithmeticError) as fault:
        return Findings(ok=False, reason=str(fault))


def check_claim(claim: object) -> Findings:
    """Whether the certificate in `claim`, which may be any JSON value, proves what it says of its matrix."""
    try:
        with np.errstate(all="ignore"):
            rho, dims, uncertainty = read_subject(claim)
        findings = check_certificate(rho, dims, field(claim, "certificate"))
        shortfall = _shortfall(claim, findings, uncertainty) if findings.ok else findings.reason
    except ValueError as fault:
        return Findings(ok=False, reason=str(fault))
    return replace(findings, ok=shortfall is None, reason=shortfall)


def read_subject(claim: object) -> tuple[Array, tuple[int, int], float]:
    """The matrix, dims and uncertainty of a claim. Raises ValueError."""
    if not isinstance(claim, Mapping) or claim.get("format") != FORMAT:
        raise ValueError(f"the format is not {FORMAT}")
    sides = numbers(claim, "dims", 2)
    if sides.dtype.kind == "c" or (sides != sides.round()).any() or sides.min() < 2:
        raise ValueError("dims must be two whole numbers, each at least 2")
    a, b = map(int, sides)
    rho = numbers(claim, "rho", a * b, a * b).astype(complex)
    if np.abs(rho).max() > 1 + STATE_TOLERANCE or abs(rho.trace() - 1) > STATE_TOLERANCE:
        raise ValueError("rho is not a state: its trace is not 1, or an entry is above 1")
    negative = np.linalg.norm(np.linalg.eigvalsh(rho).clip(max=0))  # One witness can see all of them at once.
    if np.abs(rho - rho.conj().T).max() > ROUNDING or negative > STATE_TOLERANCE:
        raise ValueError("rho is not a state: it is not Hermitian, or has a negative eigenvalue")
    uncertainty = number(claim, "uncertainty")
    if uncertainty < 0:
        raise ValueError("the uncertainty is negative")
    return rho, (a, b), uncertainty


def read_bound(claim: object) -> float:
    """JSON has no infinity, so that is written as text."""
    bound = field(claim, "bound")
    return math.inf if isinstance(bound, str) and bound == "inf" else number(claim, "bound")


def _shortfall(claim: object, findings: Findings, uncertainty: float) -> str | None:
    """Why a sound certificate falls short of the statement, if it does."""
    match field(claim, "statement"):
        case "separable":
            if findings.radius is None:
                return "the certificate does not show that the state is separable"
            if findings.radius < uncertainty:
                return f"the radius {findings.radius:.3g} is below the uncertainty {uncertainty:.3g}"
        case "entangled":
            if findings.margin is None:
                return f"the certificate is not a witness with a margin above {MARGIN_FLOOR:g}"
            if findings.margin <= uncertainty:
                return f"the margin {findings.margin:.3g} is not above the uncertainty {uncertainty:.3g}"
        case "critical_lower":
            if not _at_most(read_bound(claim), findings.lower):
                return f"the certificate proves a lower bound of only {findings.lower:.12g}"
        case "critical_upper":
            if not _at_most(findings.upper, read_bound(claim)):
                return f"the certificate proves an upper bound of only {findings.upper:.12g}"
        case _:
            return "the statement must be separable, entangled, critical_lower or critical_upper"
    return None


def _at_most(first: float, second: float) -> bool:
    return first <= second or (0 < first < 2 * second and 1 / second - 1 / first <= BOUND_TOLERANCE)


def _check_kind(rho: Array, a: int, b: int, certificate: object) -> Findings:
    match field(certificate, "kind"), field(certificate, "method"):
        case "decomposition", str():
            return check_decomposition(rho, a, b, certificate)
        case "theorem", "ppt":
            return check_ppt(rho, a, b, certificate)
        case "theorem", "ball":
            return check_ball(rho, a, b, certificate)
        case "witness", str(method):
            return _check_witness(rho, a, b, method, certificate)
    raise ValueError("the kind and method name no known certificate")


def _check_witness(rho: Array, a: int, b: int, method: str, certificate: object) -> Findings:
    size = a * b
    matrix, proof = numbers(certificate, "witness", size, size), field(certificate, "proof")
    if not isinstance(proof, Mapping):
        raise ValueError("the proof is not a set of named arrays")
    if method == "positivity":
        slack = _positivity_slack(matrix)
    else:
        slack = check_witness(method, matrix, {name: any_numbers(proof[name], name) for name in proof}, (a, b))
    exact = matrix / np.linalg.norm(matrix) + slack * np.eye(size)
    on_state = float(np.vdot(exact, rho).real) + ROUNDING * size * float(np.linalg.norm(rho))
    on_noise = float(exact.trace().real) / size
    margin = -on_state / float(np.linalg.norm(exact))
    return Findings(
        # A positive operator shows where the ray stops being a state, which is not entanglement.
        margin=margin if margin > MARGIN_FLOOR and method != "positivity" else None,
        upper=on_noise / (on_noise - on_state) if on_noise > on_state else math.inf,
    )


def _positivity_slack(matrix: Array) -> float:
    norm = float(np.linalg.norm(matrix))
    if not 1e-30 < norm < 1e30 or np.linalg.norm(matrix - matrix.conj().T) > ROUNDING * norm:
        raise ValueError("the witness is not a Hermitian matrix of a usable size")
    lowest = float(np.linalg.eigvalsh(matrix / norm)[0])
    if lowest < -ROUNDING * len(matrix):
        raise ValueError(f"the witness has the eigenvalue {lowest:.3g}, so it is not positive")
    return max(0.0, ROUNDING * len(matrix) - lowest)
