"""Plots, the HTML report and the tables of the paper."""
