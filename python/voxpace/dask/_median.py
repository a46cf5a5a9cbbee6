"""The median filter."""

__all__: list[str] = []
