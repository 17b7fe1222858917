"""The MCP server on stdio, as the official SDK's client meets it, with the simulator as agy."""
