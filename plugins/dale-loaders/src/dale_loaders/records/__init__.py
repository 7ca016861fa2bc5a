import dale

PRIMITIVES: list[dale.Primitive] = []
