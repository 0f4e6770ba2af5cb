"""The files that files.py times. Each module here has a list `CASES`, and its name selects them."""
