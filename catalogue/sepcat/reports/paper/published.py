"""The figures that the paper prints. Tables go by hull size m, and errors and shares are in per cent."""

from sepcat.learning.learners import Learner

TABLE_1 = {2_000: 0.5264, 5_000: 0.5868, 10_000: 0.6387, 20_000: 0.6759, 50_000: 0.7150, 100_000: 0.7459}
TILES_LOWER, TILES_UPPER = 0.8648, 0.8649

QUBIT_POINTS = tuple(range(1_000, 10_001, 1_000))
TABLE_S2_CHA = dict(zip(QUBIT_POINTS, (8.55, 6.01, 4.85, 4.05, 3.60, 3.25, 2.95, 2.76, 2.64, 2.55), strict=True))
TABLE_S2_BCHA = dict(zip(QUBIT_POINTS, (3.03, 1.97, 1.47, 1.17, 1.15, 1.01, 0.75, 0.79, 0.71, 0.65), strict=True))

TABLE_S3 = {Learner.BAGGING: 12.03, Learner.BOOSTING: 14.8, Learner.SVM: 8.4, Learner.TREE: 23.3}

QUTRIT_POINTS = tuple(range(10_000, 100_001, 10_000))
TABLE_S4_CHA = dict(zip(QUTRIT_POINTS, (33.40, 22.69, 16.64, 12.60, 9.63, 6.86, 4.64, 2.95, 1.39, 0), strict=True))
TABLE_S4_BCHA = dict(zip(QUTRIT_POINTS, (12.23, 9.54, 7.52, 6.07, 5.03, 3.75, 2.73, 1.81, 1.02, 0), strict=True))

# Appendix C. The last is the share of two-qutrit PPT states inside the largest hull.
PPT_QUBITS, PPT_QUTRITS, INSIDE_QUTRITS = 35.0, 2.2, 66.24
