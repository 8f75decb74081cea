"""Methods of `Dataset`, by family. `_dataset.py` attaches them."""
