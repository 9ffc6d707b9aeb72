"""Language models as players, and data for training them. This is a leaf: the core never imports it."""
