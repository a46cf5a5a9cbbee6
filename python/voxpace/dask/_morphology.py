"""Minimum and maximum filters, opening, closing and the top-hat."""

__all__: list[str] = []
