from typing import Any


def ask(task: str, /, **data: Any) -> Any:
    raise NotImplementedError


async def ask_async(task: str, /, **data: Any) -> Any:
    raise NotImplementedError
