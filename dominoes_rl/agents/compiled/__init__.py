"""Agents that run as compiled code: their state, how they choose, and the network's features."""
