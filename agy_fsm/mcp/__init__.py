"""The MCP server: a front end on the API, for hosts that would otherwise run us inside their sandbox."""
