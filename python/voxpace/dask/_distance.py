"""Distance transforms."""

__all__: list[str] = []
