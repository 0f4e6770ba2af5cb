from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from voxmill._core import Image

__all__ = ["Neighbourhood", "TracedStencil", "call_built"]

class Neighbourhood:
    def __getitem__(self, offsets: SupportsIndex | tuple[SupportsIndex, ...]) -> Image: ...
    @property
    def channels(self) -> tuple[Neighbourhood, ...]: ...
    @property
    def coordinates(self) -> tuple[Image, ...]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def spacing(self) -> tuple[float, ...]: ...

class TracedStencil:
    @staticmethod
    def trace(
        name: str,
        body: Callable[[list[Neighbourhood]], tuple[Any, ...]],
        images: Sequence[Image],
        mode: str | None,
        cval: float | None,
        axes: str | None,
        iterates: bool,
    ) -> TracedStencil: ...
    @staticmethod
    def key(images: Sequence[Image], /) -> bytes: ...
    def run(self, images: Sequence[Image], steps: int | None) -> list[Image]: ...

def call_built(
    name: str, images: dict[str, Any], build: Callable[[list[Image]], list[Image]], /
) -> tuple[Any, ...]: ...
