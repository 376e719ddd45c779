"""A loader for each library, imported only when one of its models is needed. `specs.KINDS` lists them."""
