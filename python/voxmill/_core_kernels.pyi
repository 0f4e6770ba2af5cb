from typing import Any

class RawKernel:
    def __init__(
        self,
        text: bytes,
        file: bytes,
        line: int,
        name: str,
        halo: list[int],
        threads: int,
        block: list[int],
        define: dict[str, str],
        cost: float,
        /,
    ) -> None: ...
    @property
    def name(self) -> str: ...
    def __call__(self, /, *arguments: Any, **named: Any) -> Any: ...
