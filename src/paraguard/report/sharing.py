from paraguard.output.sharing import without_text as without_text
