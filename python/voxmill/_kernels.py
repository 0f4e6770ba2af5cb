"""Users' own kernels."""

__all__: list[str] = []
