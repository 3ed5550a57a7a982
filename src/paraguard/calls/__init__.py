"""The one layer that every model and translator call passes through."""
