"""One reader for each file format. `paraguard.data.tables` chooses among them."""
