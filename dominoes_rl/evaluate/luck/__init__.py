"""Taking the luck of the deal and of the draws out of a result."""
