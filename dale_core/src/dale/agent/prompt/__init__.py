"""What a model is told of DALE: the rules, the grammar, the tools and the catalog."""
