"""How a scenario says that the ring has broken a promise."""


class BrokenPromiseError(AssertionError):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


def expect(holds, kind, detail):
    if not holds:
        raise BrokenPromiseError(kind, detail)
