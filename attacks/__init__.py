"""Built-in attack sets, one file each. All replay published or harmless prompts."""
