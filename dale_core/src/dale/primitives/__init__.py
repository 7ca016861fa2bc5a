"""How a primitive is declared: its record, its parameters and their markers."""
