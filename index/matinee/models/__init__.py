"""Each model as it is served, in a module named for it. `matinee.build` fits them."""
