"""The experiments by name. The command line imports this, so it loads nothing heavy."""

from enum import StrEnum


class Experiment(StrEnum):
    TABLE_1 = "table-1"
    TILES = "tiles"
    TABLE_S2 = "table-s2"
    TABLE_S3 = "table-s3"
    TABLE_S4 = "table-s4"
    FIGURE_3 = "figure-3"
    FIGURE_S4 = "figure-s4"
    PPT_FRACTIONS = "ppt-fractions"
    BOUND_ENTANGLEMENT = "bound-entanglement"
    ALL = "all"
