"""Local maxima."""

__all__: list[str] = []
