"""Histograms, quantiles and thresholds."""

__all__: list[str] = []
