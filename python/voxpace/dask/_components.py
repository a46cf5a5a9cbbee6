"""Connected components."""

__all__: list[str] = []
