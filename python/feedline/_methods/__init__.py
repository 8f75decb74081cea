"""Methods of `Dataset`, which `_dataset.py` attaches, and transformations for its `apply`."""
