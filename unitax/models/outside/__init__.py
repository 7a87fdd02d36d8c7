"""Models of other libraries, made to keep the contract of `unitax.models.contract`."""
