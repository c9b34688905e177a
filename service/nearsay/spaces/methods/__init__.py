"""Each module is one method of building a space. spaces/build.py lists them."""
