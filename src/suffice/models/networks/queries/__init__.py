"""Questions put to a network or a factor graph."""
