"""How values are held: Polars frames, and the rules for reading, comparing and measuring them."""
