"""`dale chat`: a composite of a router, the slash commands and the agent, behind a prompt."""
