"""Users' own stencils."""

__all__: list[str] = []
