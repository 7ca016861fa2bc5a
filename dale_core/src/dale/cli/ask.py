def ask() -> None:
    raise NotImplementedError
